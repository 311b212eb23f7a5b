"""Results and errors of playlist export."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import msgspec

from engine.errors import BadInputError


class OutputExistsError(BadInputError):
    """The output file exists and `overwrite` is false."""


class CopyReport(msgspec.Struct, frozen=True):
    playlist_path: Path
    copied_count: int
    existing_count: int  # files that were already in the output directory
    skipped_entries: list[str]  # display names of the entries that have no local file


class PlaylistDestination(Protocol):
    """A store of named playlists outside Segue. Contents are compared only for equality."""

    key: str  # identifies the destination in the database

    def list_names(self) -> list[str]: ...

    def format_name(self, title: str, suffix: str) -> str:
        """Return a valid name for `title`. `suffix` is empty, or distinguishes it from another."""

    def format_playlist(self, name: str, title: str, track_ids: Sequence[int]) -> bytes:
        """Return the content, which is empty if the destination can hold none of `track_ids`."""

    def read_playlist(self, name: str) -> bytes | None:
        """Return the content of one of `list_names`, or None if Segue cannot have written it."""

    def write_playlist(self, name: str, content: bytes) -> None: ...

    def delete_playlist(self, name: str) -> None: ...
