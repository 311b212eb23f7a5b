"""Runs a request through the filters, the model and the selector."""

from collections.abc import Callable
from dataclasses import replace

from engine.errors import BadInputError
from engine.recommend.arrays import Mask
from engine.recommend.pipeline.auto_queue import select_auto_queue
from engine.recommend.pipeline.context import PAGE_COUNT, PipelineContext
from engine.recommend.pipeline.continuation import select_continuation
from engine.recommend.pipeline.mix import select_mix
from engine.recommend.pipeline.mix_seeds import resolve_seeds
from engine.recommend.pipeline.next_up import select_next_up
from engine.recommend.pipeline.path import select_path
from engine.recommend.pipeline.radio import match_related_tracks
from engine.recommend.pipeline.reorder import select_order
from engine.recommend.pipeline.request import PlaylistKind, Selection
from engine.recommend.pipeline.scope import match_conditions, restrict_pool
from engine.recommend.pipeline.selector import explain_selections
from engine.recommend.pipeline.timeline import Timeline
from engine.recommend.request import RankingRequest, Task

MAX_RECOMMENDATIONS = 5000  # per request, with the rules on
_SELECTORS: dict[Task | PlaylistKind, Callable[[PipelineContext, Mask], list[Selection]]] = {
    Task.NEXT: select_next_up,
    Task.QUEUE: select_auto_queue,
    Task.CONTINUE: select_continuation,
    PlaylistKind.MIX: select_mix,
    PlaylistKind.PATH: select_path,
    PlaylistKind.ORDER: select_order,
}


def run_pipeline(context: PipelineContext) -> list[Selection]:
    apply_scope(context)
    request = context.request
    # The seeds of a path or a reordering are part of the result, even if the pool lacks them.
    max_count = context.pool.size + (len(request.seeds) if request.kind else 0)
    request = context.request = replace(request, count=max(min(request.count, max_count), 0))
    allowed = context.pool.songs.copy()
    allowed[context.catalog.song[context.resolve_tracks(request.excluded)]] = False
    if not request.rules:
        return _select_model_order(context, allowed)
    if request.count > MAX_RECOMMENDATIONS:
        raise BadInputError(f"Segue makes at most {MAX_RECOMMENDATIONS:,} picks at a time")
    select_tracks = _SELECTORS[request.kind or request.task]
    selections = select_tracks(context, allowed.copy())
    # A refresh recomputes the earlier pages and excludes them, while that leaves a full page.
    for _ in range(request.refresh % PAGE_COUNT):
        allowed[context.catalog.song[[selection.track for selection in selections]]] = False
        page = select_tracks(context, allowed.copy())
        if not page:
            break
        shown_tracks = {selection.track for selection in page}
        padding = [selection for selection in selections if selection.track not in shown_tracks]
        is_short = request.task is Task.NEXT and len(page) < request.count
        selections = (page + padding)[: request.count] if is_short else page
    return selections


def apply_scope(context: PipelineContext) -> None:
    """Restrict the pool to the request's scope and, for a radio, to music related to its seeds."""
    mix = context.request.mix
    masks = list(match_conditions(context, mix).values())
    # A mix checks only its candidates. Auto-queue's cooldowns need to know the whole pool.
    if mix.has_seeds and not context.request.kind:
        masks.append(match_related_tracks(context, resolve_seeds(context, mix)))
    restrict_pool(context, masks)


def _select_model_order(context: PipelineContext, allowed: Mask) -> list[Selection]:
    request = context.request
    if request.task is Task.CONTINUE:
        task = Task.CONTINUE
        seeds = [track for track in context.resolve_tracks(request.seeds).tolist() if track]
    else:
        task = Task.NEXT
        has_seeds = request.unlogged or request.pending
        seeds = Timeline(context).get_unlogged_seeds() if has_seeds else []
    ranking = context.rank_songs(
        RankingRequest(task, request.at, seeds, request.count, allowed=allowed)
    )
    return explain_selections(ranking, range(min(request.count, len(ranking.songs))))
