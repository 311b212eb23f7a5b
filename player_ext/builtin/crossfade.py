"""The crossfade setting, and the pairs of tracks to which it applies."""

from typing import Annotated, ClassVar

import msgspec

from engine.library.track import Track
from engine.parsing.uris import split_time_range

MAX_CROSSFADE_SECONDS = 12


class CrossfadeSettings(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Crossfade"

    seconds: Annotated[int, msgspec.Meta(ge=0, le=MAX_CROSSFADE_SECONDS)] = 0


def allows_crossfade(outgoing: Track, incoming: Track) -> bool:
    """Return False if the tracks share a file, an album title or a work.

    Artists are not compared, because they vary within a compilation or a DJ mix.
    """
    keys = (
        (split_time_range(track.uri)[0], track.tags.album.casefold(), track.tags.work.casefold())
        for track in (outgoing, incoming)
    )
    return not any(first and first == second for first, second in zip(*keys, strict=True))
