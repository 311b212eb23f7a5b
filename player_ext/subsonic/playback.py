"""What the built-in player needs to play a Subsonic server's songs. Both functions may block."""

import errno
import io
import os
from typing import BinaryIO

from engine.engine import Engine
from engine.library.track import Origin, Track
from engine.recommend.types import STREAMING_ORIGINS, OriginSet
from player_ext.subsonic.errors import SubsonicError
from player_ext.subsonic.settings import SubsonicSettings, get_connection_problem


def get_playable_origins(engine: Engine) -> Origin | OriginSet:
    """Include the server's tracks unless its last poll failed."""
    if engine.settings.get_section(SubsonicSettings).url and not get_connection_problem(engine):
        return STREAMING_ORIGINS
    return Origin.FILE


def open_song(engine: Engine, track: Track) -> BinaryIO:
    """Stream `track`, which is known only to the server or is a missing file.

    Raises `FileNotFoundError` for a file that the server does not have either.
    """
    track_ids = engine.tracks.resolve_merged_ids([track.id])
    remote_id = engine.create_subsonic_repository().get_remote_ids(track_ids).get(track_ids[0])
    if remote_id is None:
        if track.origin is Origin.FILE:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        raise SubsonicError("It is not on this machine or on a connected Subsonic server.")
    from player_ext.subsonic.account import open_client
    from player_ext.subsonic.streaming import SongStream

    client = open_client(engine, engine.settings.get_section(SubsonicSettings))
    return io.BufferedReader(SongStream(client, remote_id))
