"""Auto-queue: a sequence of tracks to play one after another."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.library.track import Track
from engine.recommend.arrays import Floats, Ints, Mask, create_mask
from engine.recommend.data.excitation import DAY
from engine.recommend.data.interactions import SESSION_GAP_SECONDS
from engine.recommend.pipeline import selector
from engine.recommend.pipeline.context import PipelineContext
from engine.recommend.pipeline.radio import apply_radio, limit_batch_size
from engine.recommend.pipeline.request import Selection
from engine.recommend.pipeline.seeds import (
    build_ranking_request,
    create_seeds,
    measure_relatedness,
    select_seeds,
)
from engine.recommend.pipeline.selector import CONFIG, Constraint, allow_only, limit_repeats
from engine.recommend.pipeline.timeline import Timeline
from engine.recommend.request import Ranking

MIN_BATCH_SIZE = 20  # selections from one ranking
MIN_STABLE_SONG_COUNT = 200
MIN_ALBUM_SIZE = 3
MAX_RESTING_FRACTION = 0.25  # of the library, for the rest in days
SMALL_LIBRARY_GAP_FRACTION = 0.75  # the song gap in a library that is too small for the setting
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def select_auto_queue(context: PipelineContext, allowed: Mask) -> list[Selection]:
    return _QueueBuilder(context, allowed).build_queue()


class _QueueBuilder:
    def __init__(self, context: PipelineContext, allowed: Mask) -> None:
        self._context = context
        self._allowed = allowed
        self._timeline = timeline = Timeline(context)
        self._seeds = select_seeds(context, timeline, reseed_own_skips=True)
        self._groups = context.get_track_groups(context.settings.discovery.albums)
        self._snoozed = context.feedback.get_snoozed_songs(context.request.at)
        self._songs = timeline.songs  # followed by the selected songs
        rest_start = context.request.at - context.settings.cooldowns.song_days * DAY
        resting_songs = timeline.songs[~timeline.is_own & (timeline.times > rest_start)]
        self._resting_songs = _take_last(
            resting_songs, int(context.pool.size * MAX_RESTING_FRACTION)
        )
        self._selections: list[Selection] = []

    def build_queue(self) -> list[Selection]:
        """The result exceeds the requested count if it ends in an album or a work."""
        count = self._context.request.count
        if count > 0:
            self._finish_group()
        while (remaining := count - len(self._selections)) > 0:
            self._seeds = apply_radio(self._context, self._get_position(0), self._seeds)
            size = limit_batch_size(self._context, min(remaining, MIN_BATCH_SIZE + count // 20))
            if not self._add_batch(size):
                break
            if not self._seeds.track:
                self._seeds = create_seeds(self._context, self._timeline, self._selections[0].track)
        return self._selections

    def _finish_group(self) -> None:
        """Add the rest of the album or work that is playing, or was a moment ago."""
        timeline = self._timeline
        if not len(timeline) or self._seeds.is_reseed:
            return
        track = int(timeline.tracks[-1])
        end_time = timeline.times[-1] + self._context.catalog.tracks["duration"][track]
        is_pending = timeline.ended_count < len(timeline)
        if is_pending or self._context.request.at - end_time < SESSION_GAP_SECONDS:
            played = set(timeline.songs[-self._groups.size_of_track[track] :].tolist())
            members = self._groups.get_tracks(track, only_following=True)
            self._add_group([member for member in members if member.song_id not in played])

    def _add_batch(self, max_count: int) -> bool:
        allowed = self._allowed.copy()
        allowed[self._snoozed] = False
        if not allowed.any():
            if self._selections or not self._allowed.any():
                return False
            allowed = self._allowed  # a snoozed song is better than silence
        rested, eligible, artist_gap, is_temporary = self._apply_cooldowns(allowed)
        ranking = self._rank_songs(rested, max_count)
        if not eligible[ranking.songs].any():
            ranking = self._rank_songs(eligible, max_count)
        indices = []
        for index in self._select_candidates(ranking, artist_gap):
            indices.append(index)
            ends_batch = is_temporary or not self._seeds.track or len(indices) == max_count
            if ends_batch or self._groups.group_of_track[ranking.tracks[index]]:
                break
        announcement = None if self._selections else self._seeds.reason
        for selection in selector.explain_selections(ranking, indices, announcement):
            if self._groups.group_of_track[selection.track]:
                self._add_group(self._groups.get_tracks(selection.track), selection)
            else:
                self._add_selection(selection)
        return bool(indices)

    def _apply_cooldowns(self, allowed: Mask) -> tuple[Mask, Mask, int, bool]:
        """Apply the strictest cooldowns that leave a song.

        Returns the songs outside the song cooldowns, those of them that are also outside the artist
        gap, that gap, and whether to try the stricter cooldowns again after one selection.
        """
        catalog = self._context.catalog
        cooldowns = self._context.settings.cooldowns
        pool_size = self._context.pool.size
        song_gap = cooldowns.song_tracks
        feasible_gap = (
            song_gap if pool_size > song_gap else int(pool_size * SMALL_LIBRARY_GAP_FRACTION)
        )
        steps = [(gap, cooldowns.artist_tracks) for gap in (song_gap, song_gap, feasible_gap)]
        steps += [(feasible_gap, gap) for gap in reversed(range(cooldowns.artist_tracks))]
        steps += [(feasible_gap >> shift, 0) for shift in range(1, feasible_gap.bit_length() + 1)]
        keys = self._groups.cooldown_keys
        for step, (song_gap, artist_gap) in enumerate(steps):
            songs = _take_last(self._songs, song_gap)
            songs = songs if step else np.append(songs, self._resting_songs)
            rested = allowed & ~create_mask(keys[songs], keys.max() + 1)[keys]
            artists = catalog.song_artists[:, _take_last(self._songs, artist_gap)]
            is_recent = create_mask(artists[artists > 0], catalog.artist_count)
            eligible = rested & ~is_recent[catalog.song_artists].any(axis=0)
            if eligible.any():
                break
        # With many songs by too few artists, the next selections need the same relaxation.
        is_stable = rested.sum() >= MIN_STABLE_SONG_COUNT
        return rested, eligible, artist_gap, step > 1 and not is_stable

    def _rank_songs(self, allowed: Mask, count: int) -> Ranking:
        request = build_ranking_request(self._context, self._timeline, self._seeds, count, allowed)
        limit = selector.get_candidate_limit(count)
        return self._context.rank_songs(replace(request, max_candidates=limit))

    def _select_candidates(self, ranking: Ranking, artist_gap: int) -> Iterator[int]:
        context = self._context
        songs = ranking.songs
        artists = context.catalog.song_artists
        required = [
            limit_repeats(self._groups.cooldown_keys[songs], 1),
            limit_repeats(
                artists[:, songs], 1, artist_gap, artists[:, _take_last(self._songs, artist_gap)]
            ),
        ]
        preferred = selector.prefer_related(measure_relatedness(context, self._seeds, songs))
        if context.settings.discovery.albums:
            preferred.insert(
                0, allow_only(self._groups.size_of_track[ranking.tracks] >= MIN_ALBUM_SIZE)
            )
        excitations = context.dataset.interactions.artist_excitation.get_values(
            context.catalog.artist[songs], context.request.at
        )
        is_favourite = excitations["excitation_180d"] >= CONFIG.favourite_artist_excitation
        preferred += [
            *self._apply_dial(ranking, excitations["play_count"] == 0),
            limit_repeats(
                selector.get_artist_keys(context.catalog, songs),
                np.where(is_favourite, CONFIG.queue_favourite_artist_cap, CONFIG.queue_artist_cap),
                CONFIG.queue_window - 1,
                selector.get_artist_keys(context.catalog, self._get_recent_recommendations()),
            ),
        ]
        discovery_scores = (
            ranking.scores if ranking.discovery_scores is None else ranking.discovery_scores
        )

        def get_scores(step: int) -> Floats:
            return discovery_scores if self._is_discovery(step) else ranking.scores

        return selector.select_candidates(len(songs), get_scores, required, preferred)

    def _apply_dial(self, ranking: Ranking, is_new_artist: Mask) -> list[Constraint]:
        dial = self._context.settings.discovery.dial
        artists = self._context.catalog.artist
        is_unplayed = self._context.dataset.is_unplayed(ranking.songs)
        # A user who is playing through a new album expects more of it, even at a low dial.
        timeline = self._timeline
        own_songs = _take_last(
            timeline.songs[timeline.is_own & timeline.is_positive], CONFIG.queue_window
        )
        is_expected = np.isin(artists[ranking.songs], artists[own_songs][artists[own_songs] > 0])
        is_expected &= ranking.scores >= np.log(CONFIG.queue_confidence)
        is_familiar = ~is_unplayed | is_expected

        def require_familiarity(selected: list[int]) -> Mask | bool:
            if self._is_discovery(len(selected)):
                return is_unplayed
            return is_familiar if self._get_phase(len(selected)) >= 2 * dial else True

        def require_new_artist(selected: list[int]) -> Mask | bool:
            is_due = self._get_position(len(selected)) % CONFIG.new_artist_interval == 0
            return is_new_artist if is_due and self._is_discovery(len(selected)) else True

        return [require_familiarity, require_new_artist]

    def _get_position(self, step: int) -> int:
        """Return the number of plays before the batch's selection at `step`."""
        return self._timeline.total_count + len(self._selections) + step

    def _get_phase(self, step: int) -> float:
        """Return a low-discrepancy value in [0, 1), which spreads a share evenly over requests."""
        return float((self._get_position(step) * _GOLDEN_RATIO + 0.9) % 1)

    def _is_discovery(self, step: int) -> bool:
        return self._get_phase(step) < selector.get_discovery_share(
            self._context.settings.discovery.dial
        )

    def _get_recent_recommendations(self) -> Ints:
        timeline = self._timeline
        window = slice(max(len(timeline) - CONFIG.queue_window, 0), len(timeline))
        return np.append(
            timeline.songs[window][~timeline.is_own[window]], self._songs[len(timeline) :]
        )

    def _add_group(self, tracks: list[Track], cause: Selection | None = None) -> None:
        """`cause` is the selection that brought the group. The first track takes its reason."""
        context = self._context
        cause_song = context.catalog.song[cause.track] if cause else 0
        score = cause.score if cause else 0.0
        reason = cause.reason if cause else None
        # A member that the pool lacks, such as an interlude, may come with its group.
        is_barred = context.pool.songs & ~self._allowed
        is_barred[self._snoozed] = True
        is_barred[self._songs[len(self._timeline) :]] = True
        for track in tracks:
            if track.song_id == cause_song or not is_barred[context.catalog.song[track.id]]:
                self._add_selection(
                    Selection(track.id, score, reason or self._groups.explain_member(track))
                )
                reason = None

    def _add_selection(self, selection: Selection) -> None:
        song = self._context.catalog.song[selection.track]
        self._selections.append(selection)
        self._songs = np.append(self._songs, song)
        self._allowed[song] = False


def _take_last(songs: Ints, count: int) -> Ints:
    return songs[max(len(songs) - count, 0) :]
