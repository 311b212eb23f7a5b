"""The requests and results that a scan exchanges with its metadata readers."""

import msgspec

from engine.library.track import Tags
from engine.parsing.uris import TimeRange
from engine.scanning.cue import CueTrack


class ReadRequest(msgspec.Struct, frozen=True, gc=False):
    path: bytes
    root_length: int  # `path[root_length:]` is relative to the root directory
    cue_tracks: list[CueTrack] | None  # the file's tracks in an external cue sheet
    include_legacy_hashes: bool = False


class FileMetadata(msgspec.Struct, frozen=True, gc=False, tag=True):
    tags: Tags
    content_hash: int
    legacy_hashes: tuple[int, ...] = ()
    parts: tuple[tuple[TimeRange, Tags], ...] = ()  # its tracks, if a cue sheet divides the file
    problem: str | None = None  # why its cue sheet is not used


class ReadFailure(msgspec.Struct, frozen=True, gc=False, tag=True):
    reason: str
    is_permanent: bool = True  # if true, the file is not read again until it changes

    @classmethod
    def from_error(cls, error: Exception) -> ReadFailure:
        if isinstance(error, OSError):
            return cls(error.strerror or str(error), is_permanent=False)
        return cls(str(error))
