"""The result of a scan."""

from pathlib import Path

import msgspec

from engine.formatting import format_count


class ScanProblem(msgspec.Struct, frozen=True):
    path: Path
    reason: str


class ScanReport(msgspec.Struct):
    """Counts of tracks and playlists. The field names are the keys of `segue scan --json`."""

    tracks: int = 0  # playable files in the library, after the scan
    added: int = 0
    updated: int = 0  # changed, or available again
    moved: int = 0
    missing: int = 0  # became unavailable
    playlists: int = 0  # new or changed playlists that were read
    problems: list[ScanProblem] = []  # all unreadable files and directories, old and new

    @property
    def summary(self) -> str:
        changes = {
            "added": self.added,
            "updated": self.updated,
            "moved": self.moved,
            "now unavailable": self.missing,
            "unreadable": len(self.problems),
            "playlist read" if self.playlists == 1 else "playlists read": self.playlists,
        }
        details = ", ".join(f"{count:,} {label}" for label, count in changes.items() if count)
        return f"{format_count(self.tracks, 'track')}: {details or 'nothing changed'}"
