"""Logging the user's plays in other Subsonic clients, from polls of `getNowPlaying`.

The protocol has no listening history. A play is logged only if the server's play count confirms
it, or if consecutive songs each last their own duration.
"""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from engine.engine import Engine
from engine.history.play import EndReason, Play
from player_ext.subsonic.account import require_current_account
from player_ext.subsonic.client import CLIENT_NAME, SubsonicClient
from player_ext.subsonic.library_sync import LibrarySync
from player_ext.subsonic.responses import NowPlayingEntry, to_text
from player_ext.subsonic.settings import SUBSONIC_ID, PlayEvidence

# After a longer interval between polls, it is unknown what happened in between.
MAX_POLL_GAP_SECONDS = 15.0
# How far the interval between two requests may be from the first song's duration.
DURATION_TOLERANCE_SECONDS = 7.0
# Servers and clients count a play at half of its duration, or after this long.
SCROBBLE_SECONDS = 240.0
# supysonic drops an entry 3 minutes after its request, even if the song is longer.
MIN_ENTRY_LIFETIME_SECONDS = 170.0


@dataclass
class _Session:
    """One client's current song. Times are Unix seconds."""

    entry: NowPlayingEntry
    started_at: float
    seen_at: float
    is_start_observed: bool
    played_seconds: float = 0.0
    is_continuous: bool = False  # whether the previous song lasted its duration
    unconfirmed: tuple[NowPlayingEntry, float] | None = None  # that song and its start, if unlogged

    @property
    def position(self) -> float | None:
        position_ms = self.entry.position_ms
        return None if position_ms is None or not 0 <= position_ms < 1e10 else position_ms / 1000

    @property
    def is_playing(self) -> bool:
        return self.entry.state == "playing"


class PlayMonitor:
    def __init__(
        self,
        engine: Engine,
        client: SubsonicClient,
        evidence: PlayEvidence,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`clock` must advance while the machine is suspended, to reveal that gap."""
        self.playing_ids: frozenset[str] = frozenset()  # may be read from any thread
        self._engine = engine
        self._client = client
        self._evidence = evidence
        self._clock = clock
        self._sessions: dict[str, _Session] = {}
        self._polled_at: float | None = None

    def poll_server(self) -> None:
        """Call it at intervals of about 5 seconds."""
        if self._evidence is PlayEvidence.NONE:
            self._client.ping_server()  # Auto-queue needs to know whether it is reachable.
            return
        entries = self._fetch_entries()
        now = self._clock()
        elapsed_seconds = now - self._polled_at if self._polled_at else -1.0
        is_continuous = 0 <= elapsed_seconds <= MAX_POLL_GAP_SECONDS
        previous_sessions = self._sessions if is_continuous else {}
        self._polled_at = now
        self._sessions = {}
        ended: list[tuple[_Session, _Session | None]] = []
        for name, entry in entries.items():
            previous = previous_sessions.pop(name, None)
            session = _Session(entry, now, now, is_continuous)
            if previous and self._is_same_play(previous, session):
                self._advance_session(previous, entry, now)
                session = previous
            else:
                self._start_session(session, elapsed_seconds)
                if previous:
                    ended.append((previous, session))
            self._sessions[name] = session
        for name, session in previous_sessions.items():
            if self._has_expired_while_playing(session, now):
                self._sessions[name] = session
            else:
                ended.append((session, None))
        try:
            for session, successor in ended:
                if self._evidence is PlayEvidence.REQUESTS:
                    self._end_requested_song(session, successor)
                else:
                    self._end_counted_song(session, successor)
        finally:
            self.playing_ids = frozenset(each.entry.remote_id for each in self._sessions.values())

    def _fetch_entries(self) -> dict[str, NowPlayingEntry]:
        """Return this user's entries by client name. Navidrome's `playerId` is a row number."""
        entries = [
            entry
            for entry in self._client.get_now_playing() or ()
            if to_text(entry.username).casefold() == self._client.username.casefold()
            and entry.player_name != CLIENT_NAME
            and entry.state != "stopped"
            and entry.is_music
        ]
        # Two devices with one name cannot be told apart, so their plays are left to the counts.
        name_counts = Counter(to_text(entry.player_name) for entry in entries)
        return {
            name: entry for entry in entries if name_counts[name := to_text(entry.player_name)] == 1
        }

    def _is_same_play(self, previous: _Session, current: _Session) -> bool:
        if previous.entry.remote_id != current.entry.remote_id:
            return False
        position = current.position
        has_restarted = position is not None and position < (previous.position or 0.0)
        return not (has_restarted and self._has_reached_end(previous, current.seen_at))

    def _start_session(self, session: _Session, elapsed_seconds: float) -> None:
        if (position := session.position) is not None:
            # A later position means that the client resumed the song, or started it by seeking.
            session.is_start_observed &= position <= 2 * elapsed_seconds + 1
            session.played_seconds = position / _get_rate(session.entry)
            session.started_at -= session.played_seconds

    def _advance_session(self, session: _Session, entry: NowPlayingEntry, now: float) -> None:
        previous_position = session.position
        was_playing = session.is_playing
        elapsed_seconds = now - session.seen_at
        session.entry = entry
        session.seen_at = now
        if previous_position is None or session.position is None:
            return
        if was_playing or session.is_playing:
            # A seek changes the position by more than the elapsed time, or backwards.
            advance = session.position - previous_position
            max_advance = elapsed_seconds * _get_rate(entry)
            session.played_seconds += max_advance if advance < 0 else min(advance, max_advance)

    def _has_reached_end(self, session: _Session, now: float) -> bool:
        elapsed_seconds = now - session.seen_at if session.is_playing else 0.0
        position = (session.position or 0.0) + elapsed_seconds * _get_rate(session.entry)
        duration = session.entry.duration_seconds
        return duration is not None and position >= duration - min(2.0, duration / 4)

    def _has_expired_while_playing(self, session: _Session, now: float) -> bool:
        duration = session.entry.duration_seconds or 0.0
        return (
            self._evidence is PlayEvidence.REQUESTS
            and session.seen_at - session.started_at >= MIN_ENTRY_LIFETIME_SECONDS
            and now - session.started_at <= duration + DURATION_TOLERANCE_SECONDS
        )

    def _end_counted_song(self, session: _Session, successor: _Session | None) -> None:
        song = self._client.get_song(session.entry.remote_id)
        if song is None:
            return
        sync = LibrarySync(self._engine, self._client)
        repository = self._engine.create_subsonic_repository()
        with self._engine.write_transaction():
            require_current_account(self._engine, self._client)
            # If the song is new, its count at the start of the play is the baseline.
            track_id = sync.save_song(session.entry)
            is_counted = bool(repository.update_counts({song.remote_id: song.counts}))
            played_at = song.counts.played_at or 0.0
            if is_counted and played_at < session.started_at - MAX_POLL_GAP_SECONDS:
                # The count is for an earlier play, which no sync has seen yet.
                is_counted = False
                sync.record_play(
                    Play(track_id, played_at, source=SUBSONIC_ID), song.duration_seconds
                )
            play = self._build_measured_play(track_id, session, successor, is_counted)
            if play is None and is_counted:
                play = Play(track_id, session.started_at, source=SUBSONIC_ID)
            if play:
                sync.record_play(play, song.duration_seconds)

    def _build_measured_play(
        self, track_id: int, session: _Session, successor: _Session | None, is_counted: bool
    ) -> Play | None:
        """Return the play with its played time, or None if the positions do not establish it."""
        duration = session.entry.duration_seconds
        if session.position is None or not (duration and session.is_start_observed):
            return None
        now = self._polled_at or session.seen_at
        # The song ended between two polls: at the successor's start if there is one.
        ended_at = max(successor.started_at, session.seen_at) if successor else now
        has_finished = self._has_reached_end(session, ended_at)
        last_seconds = (ended_at - session.seen_at) * _get_rate(session.entry)
        if not session.is_playing or not (successor or has_finished):
            last_seconds = 0.0
        played_seconds = session.played_seconds + min(last_seconds, duration - session.position)
        if has_finished:
            end_reason = EndReason.FINISHED
        else:
            end_reason = EndReason.SKIPPED if successor else EndReason.STOPPED
        is_skip = (
            end_reason is EndReason.SKIPPED
            and session.entry.state != "starting"  # The song may have failed to load.
            and max(played_seconds, session.position) < min(duration / 2, SCROBBLE_SECONDS)
        )
        # The position of a client that reports no pauses is extrapolated, and proves no play.
        if not (is_counted or is_skip):
            return None
        played_seconds = round(max(played_seconds, 0.0), 3)
        return Play(track_id, session.started_at, played_seconds, end_reason, source=SUBSONIC_ID)

    def _end_requested_song(self, session: _Session, successor: _Session | None) -> None:
        """Log songs that lasted their duration, if at least two did so in a row.

        A client that prefetches requests each song one song early, so one match may be chance.
        """
        duration = session.entry.duration_seconds or 0.0
        if not (successor and session.is_start_observed):
            return
        deviation = abs(successor.started_at - session.started_at - duration)
        if deviation > min(DURATION_TOLERANCE_SECONDS, duration / 4):
            return
        successor.is_continuous = True
        if not session.is_continuous:
            successor.unconfirmed = (session.entry, session.started_at)
            return
        sync = LibrarySync(self._engine, self._client)
        songs = filter(None, [session.unconfirmed, (session.entry, session.started_at)])
        with self._engine.write_transaction():
            require_current_account(self._engine, self._client)
            for entry, started_at in songs:
                play = Play(sync.save_song(entry), started_at, source=SUBSONIC_ID)
                sync.record_play(play, entry.duration_seconds)


def _get_rate(entry: NowPlayingEntry) -> float:
    return entry.playback_rate if entry.playback_rate and 0.1 <= entry.playback_rate <= 10 else 1.0
