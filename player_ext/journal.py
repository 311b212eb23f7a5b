"""The write-ahead journal of plays, which also merges a play that is resumed after a restart."""

from contextlib import suppress
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from engine.history.play import EndReason
from engine.paths import DataPaths
from player_ext.play_tracker import TrackedPlay
from player_ext.state_files import StateFile

# The maximum difference between the start times that two processes observe for one play.
START_TOLERANCE_SECONDS = 2.0


class Journal(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "journal"

    # Ended, but not yet in the database.
    pending_plays: tuple[TrackedPlay, ...] = msgspec.field(default=(), name="unlogged")
    # A checkpoint, which the next process records if this one dies.
    active_play: TrackedPlay | None = msgspec.field(default=None, name="underway")
    # Recorded as stopped, but the player may still resume it.
    interrupted_play: TrackedPlay | None = msgspec.field(default=None, name="interrupted")

    def add_play(self, tracked: TrackedPlay) -> Journal:
        """Return a journal that includes `tracked`, merged with the play that it resumes."""
        merged = _merge_plays(self.interrupted_play, tracked)
        if tracked.is_active:
            interrupted_play = self.interrupted_play if merged else None
            return Journal(self.pending_plays, merged or tracked, interrupted_play)
        ended = merged or _neutralize_midway_skip(tracked)
        return Journal((*self.pending_plays, ended), None, ended if ended.is_resumable else None)

    def interrupt_active_play(self) -> Journal:
        """Return a journal in which `active_play` is pending, and can be resumed."""
        if self.active_play is None:
            return self
        return Journal((*self.pending_plays, self.active_play), None, self.active_play)


class InterruptedPlay(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "interrupted"

    tracked: TrackedPlay | None = msgspec.field(default=None, name="hearing")


class JournalFiles:
    """Persists a `Journal` in two files.

    `interrupted_play` duplicates a row of the play history, so it has a separate file, which
    erasing history deletes.
    """

    def __init__(self, paths: DataPaths, player_id: str) -> None:
        self._journal_file = StateFile(paths, player_id, Journal)
        self._interrupted_file = StateFile(paths, player_id, InterruptedPlay, contains_history=True)
        self._saved_journal = Journal()

    def read_journal(self) -> Journal:
        self._saved_journal = replace(
            self._journal_file.read_state(),
            interrupted_play=self._interrupted_file.read_state().tracked,
        )
        return self._saved_journal

    def write_journal(self, journal: Journal) -> None:
        if journal.interrupted_play != self._saved_journal.interrupted_play:
            with suppress(OSError):  # At worst, a resumed play is recorded as two plays.
                self._interrupted_file.write_state(InterruptedPlay(journal.interrupted_play))
        if journal != self._saved_journal:
            self._journal_file.write_state(replace(journal, interrupted_play=None))
            self._saved_journal = journal


def _merge_plays(earlier: TrackedPlay | None, later: TrackedPlay) -> TrackedPlay | None:
    """Return one play if `earlier` and `later` are observations of the same play, else None."""
    if earlier is None or earlier.track.uri != later.track.uri:
        return None
    earlier_seconds = earlier.play.played or 0.0
    start_offset = later.play.started_at - earlier.play.started_at
    max_offset = min(earlier_seconds, START_TOLERANCE_SECONDS)
    if not later.joined_midway and not -START_TOLERANCE_SECONDS < start_offset < max_offset:
        return None
    if start_offset < -START_TOLERANCE_SECONDS:
        # The system clock was set back, so the observations do not overlap.
        exclusive_seconds = earlier_seconds
    else:
        # Two processes may have observed the same interval. Count it once.
        exclusive_seconds = min(earlier_seconds, max(start_offset, 0.0))
    played_seconds = max(earlier_seconds, exclusive_seconds + (later.play.played or 0.0))
    play = replace(earlier.play, played=round(played_seconds, 3), ended=later.play.ended)
    return replace(later, play=play)


def _neutralize_midway_skip(tracked: TrackedPlay) -> TrackedPlay:
    """A skip is not negative feedback if the played time before it is unknown."""
    if tracked.joined_midway and tracked.play.ended is EndReason.SKIPPED:
        return replace(tracked, play=replace(tracked.play, ended=EndReason.STOPPED))
    return tracked
