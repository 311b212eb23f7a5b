"""Next up: alternatives for the next track."""

from itertools import islice

import numpy as np

from engine.recommend.arrays import Mask, create_mask
from engine.recommend.data.excitation import HOUR
from engine.recommend.pipeline import selector
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.seeds import build_ranking_request, measure_relatedness, select_seeds
from engine.recommend.pipeline.selector import CONFIG, limit_repeats
from engine.recommend.pipeline.timeline import Timeline

# Songs from the last hour are offered if this many of the user's latest own plays were repeats
# within an hour.
REPEAT_WINDOW_PLAYS = 300
MIN_REPEAT_COUNT = 3


def select_next_up(context: PipelineContext, allowed: Mask) -> list[Selection]:
    request = context.request
    dataset = context.dataset
    timeline = Timeline(context)
    seeds = select_seeds(context, timeline, reseed_own_skips=False)
    allowed[context.feedback.get_snoozed_songs(request.at)] = False
    allowed[timeline.songs[min(timeline.ended_count, len(timeline) - 1) :]] = False
    recent_songs = timeline.songs[timeline.times > request.at - HOUR]
    recent_songs = recent_songs[
        max(len(recent_songs) - context.settings.cooldowns.song_tracks, 0) :
    ]
    ranking = context.rank_songs(
        build_ranking_request(context, timeline, seeds, request.count + len(recent_songs), allowed)
    )
    songs = ranking.songs
    # After a reseed, the model's confidence is about the direction that was just rejected.
    is_confident = selector.find_confident(dataset, ranking, CONFIG.next_up_confidence)
    is_confident &= not seeds.reason
    is_repeat = create_mask(recent_songs, len(allowed))[songs] & _has_repeat_habit(timeline)
    versions = context.catalog.songs["version"]
    is_new_user = len(dataset.interactions) < CONFIG.new_user_play_count
    artist_cap = CONFIG.next_up_artist_cap - is_new_user
    has_direction = seeds.track and not seeds.is_reseed
    preferred = [
        limit_repeats(versions[songs], 1, None, versions[recent_songs], is_repeat),
        *selector.prefer_related(measure_relatedness(context, seeds, songs)),
        limit_repeats(
            context.get_track_groups().group_of_track[ranking.tracks], 1, exempt=is_confident
        ),
        limit_repeats(
            selector.get_artist_keys(context.catalog, songs),
            artist_cap if has_direction else 1,
            CONFIG.list_window - 1,
            exempt=is_confident,
        ),
        *selector.apply_dial(dataset, songs, context.settings.discovery.dial, is_confident),
    ]
    indices = selector.select_candidates(len(songs), lambda step: ranking.scores, (), preferred)
    return selector.explain_selections(ranking, list(islice(indices, request.count)), seeds.reason)


def _has_repeat_habit(timeline: Timeline) -> bool:
    indices = np.flatnonzero(timeline.is_own & timeline.is_positive)[-REPEAT_WINDOW_PLAYS:]
    indices = indices[np.argsort(timeline.songs[indices], kind="stable")]
    is_repeat = (np.diff(timeline.songs[indices]) == 0) & (np.diff(timeline.times[indices]) < HOUR)
    return bool(is_repeat.sum() >= MIN_REPEAT_COUNT)
