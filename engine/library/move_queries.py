"""Pairs the songs that a server no longer has with the same recordings under other keys."""

import json
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from engine.store.database import IN_JSON_ARRAY


def find_moved_tracks(
    db: sqlite3.Connection,
    removed_ids: Iterable[int],
    song_table: Literal["mpd_songs", "subsonic_songs"],
    tolerance_seconds: float,
) -> dict[int, int]:
    """Return, by removed id, the track in `song_table` with the same song and album.

    The nearest duration within `tolerance_seconds` is chosen, and then the lowest id. A join would
    take quadratic time in the number of copies of a song.
    """
    select = "SELECT id, song_id, album, duration FROM tracks WHERE duration IS NOT NULL"
    query = f"{select} AND id {IN_JSON_ARRAY}"
    removed_rows = db.execute(query, (json.dumps(list(removed_ids)),)).fetchall()
    if not removed_rows:
        return {}
    query = f"""{select} AND song_id {IN_JSON_ARRAY}
        AND +id IN (SELECT track_id FROM {song_table}) ORDER BY duration, id"""
    song_ids = json.dumps(list({row[1] for row in removed_rows}))
    copies: dict[tuple[int, str], list[tuple[float, int]]] = defaultdict(list)
    for track_id, song_id, album, duration in db.execute(query, (song_ids,)):
        group = copies[song_id, album]
        if not group or group[-1][0] != duration:
            group.append((duration, track_id))
    target_ids = {}
    for track_id, song_id, album, duration in removed_rows:
        group = copies[song_id, album]
        index = bisect_left(group, (duration, 0))
        neighbors = [
            (abs(copy_duration - duration), copy_id)
            for copy_duration, copy_id in group[max(index - 1, 0) : index + 1]
        ]
        if neighbors and min(neighbors)[0] <= tolerance_seconds:
            target_ids[track_id] = min(neighbors)[1]
    return target_ids
