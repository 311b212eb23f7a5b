"""The results of imports. The encoded field names are the public keys of `--json`."""

import msgspec
from msgspec import field

from engine.formatting import format_count

_MAX_LISTED_SONGS = 5


class ImportSummary(msgspec.Struct, frozen=True):
    """A past import."""

    id: int
    name: str
    imported_at: float
    play_count: int = field(name="plays")  # plays that were new to the history
    counts_row_count: int = field(name="totals")
    playlist_count: int = field(name="playlists")


class ImportReport(msgspec.Struct):
    """The result of one import. Each `matched_` count is the part that is in the library."""

    import_id: int | None = None  # None if there was nothing to store
    files: dict[str, str] = {}  # the format name of each file
    # Files in a directory or a zip that have no supported format.
    skipped_files: list[str] = field(default_factory=list, name="passed_over")
    play_count: int = field(default=0, name="plays")  # plays that were new to the history
    matched_play_count: int = field(default=0, name="matched_plays")
    duplicate_count: int = field(default=0, name="duplicates")  # plays already in the history
    counts_row_count: int = field(default=0, name="totals")  # tracks with counts or a rating
    matched_counts_row_count: int = field(default=0, name="matched_totals")
    playlist_count: int = field(default=0, name="playlists")
    entry_count: int = field(default=0, name="entries")
    matched_entry_count: int = field(default=0, name="matched_entries")
    # The number of rows for each `SkipReason` value.
    skipped_rows: dict[str, int] = field(default_factory=dict, name="left_out")
    # Songs that are not in the library, most played first.
    unmatched_songs: list[str] = field(default_factory=list, name="unmatched")

    def format_lines(self) -> list[str]:
        """Return the report as text for the user."""
        formats = ", ".join(dict.fromkeys(self.files.values()))
        skipped = f", and passed over {len(self.skipped_files):,}" if self.skipped_files else ""
        lines = [f"Read {format_count(len(self.files), 'file')} ({formats}){skipped}."]
        if self.play_count:
            plays = format_count(self.play_count, "play")
            lines.append(f"Added {plays}, {self.matched_play_count:,} of them in your library.")
        if self.duplicate_count:
            lines.append(f"The log already had {format_count(self.duplicate_count, 'play')}.")
        if self.counts_row_count:
            lines.append(
                f"Took counts and ratings for {format_count(self.counts_row_count, 'track')},"
                f" {self.matched_counts_row_count:,} of them in your library."
            )
        if self.playlist_count:
            lines.append(
                f"Took {format_count(self.playlist_count, 'playlist')}"
                f" of {format_count(self.entry_count, 'track')},"
                f" {self.matched_entry_count:,} of them in your library."
            )
        if self.skipped_rows:
            reasons = (f"{count:,} {reason}" for reason, count in self.skipped_rows.items())
            lines.append(f"Left out: {', '.join(reasons)}.")
        if self.unmatched_songs:
            songs = format_count(len(self.unmatched_songs), "song")
            lines.append(f"Kept for when you add the music, {songs} not in your library:")
            lines += [f"  {song}" for song in self.unmatched_songs[:_MAX_LISTED_SONGS]]
            if len(self.unmatched_songs) > _MAX_LISTED_SONGS:
                lines.append(f"  and {len(self.unmatched_songs) - _MAX_LISTED_SONGS:,} more")
        if self.import_id is None:
            lines.append("There was nothing to keep.")
        return lines
