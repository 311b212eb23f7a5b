"""Stores the user's star ratings of songs. Music files are never written."""

import json
import sqlite3
from collections.abc import Collection

from engine.errors import BadInputError
from engine.library.repository import TrackRepository
from engine.recommend.types import LOVE_STARS
from engine.store.database import IN_JSON_ARRAY, Store
from engine.store.types import Topic

# Each query returns a song id and its stars, for the tracks that match a condition.
_EXTERNAL_QUERY = """SELECT song_id, max(stars) FROM (
        SELECT song_id, rating AS stars FROM tracks WHERE rating > 0 AND {0} UNION ALL
        SELECT song_id, totals.rating FROM totals JOIN tracks ON tracks.id = track_id
        WHERE totals.rating > 0 AND {0}
    ) GROUP BY song_id"""
_OWN_QUERY = """SELECT song_id, stars FROM ratings JOIN tracks ON tracks.id = track_id
    WHERE {0} ORDER BY ratings.rowid"""
_HAS_SONG = f"song_id {IN_JSON_ARRAY}".replace("?", "?1")


class RatingRepository:
    """A song has its rating in Segue or, without one, the highest of its tags and imports."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._tracks = TrackRepository(store)

    def set_rating(self, track_ids: Collection[int], stars: int, at: float) -> None:
        """Rate the songs of `track_ids` from 1 to 5, or clear their ratings if `stars` is 0."""
        if stars not in range(LOVE_STARS + 1):
            raise BadInputError(f"A rating is 1 to {LOVE_STARS} stars, or 0 to clear, not {stars}")
        with self._store.write_transaction(Topic.RATINGS) as db:
            tracks = self._tracks.get_current_tracks(track_ids)
            if len(tracks) < len(set(track_ids)):
                raise BadInputError("That track is no longer in the library")
            songs = json.dumps([track.song_id for track in tracks.values()])
            copies_query = f"SELECT id FROM tracks WHERE {_HAS_SONG}"
            db.execute(f"DELETE FROM ratings WHERE track_id IN ({copies_query})", (songs,))
            if not stars:
                songs = json.dumps(list(_read_song_ratings(db, _HAS_SONG, songs)))
            # Each copy gets a row, so that it keeps the rating if a retag makes it another song.
            db.execute(
                f"INSERT INTO ratings SELECT id, ?2, ?3 FROM ({copies_query})", (songs, stars, at)
            )

    def get_ratings(self, track_ids: Collection[int]) -> dict[int, float]:
        """Return the stars by track id, omitting unrated and unknown tracks."""
        with self._store.read_transaction() as db:
            query = f"SELECT id, song_id FROM tracks WHERE id {IN_JSON_ARRAY}"
            songs = dict(db.execute(query, (json.dumps(list(track_ids)),)))
            ratings = _read_song_ratings(db, _HAS_SONG, json.dumps(list(songs.values())))
        return {track_id: ratings[song] for track_id, song in songs.items() if song in ratings}

    def get_all_ratings(self) -> dict[int, float]:
        """Return the stars of every rated track, by track id."""
        with self._store.read_transaction() as db:
            ratings = _read_song_ratings(db, "TRUE")
            query = f"SELECT id, song_id FROM tracks WHERE {_HAS_SONG}"
            rows = db.execute(query, (json.dumps(list(ratings)),))
            return {track_id: ratings[song] for track_id, song in rows}


def _read_song_ratings(
    db: sqlite3.Connection, condition: str, *parameters: str
) -> dict[int, float]:
    ratings = dict(db.execute(_EXTERNAL_QUERY.format(condition), parameters))
    ratings.update(db.execute(_OWN_QUERY.format(condition), parameters))
    return {song: float(stars) for song, stars in ratings.items() if stars}
