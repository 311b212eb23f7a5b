"""Stores the user's feedback on recommendations until it is removed."""

from engine.errors import BadInputError
from engine.library.repository import TrackRepository
from engine.recommend.types import FeedbackEntry, FeedbackKind
from engine.store.database import Store
from engine.store.types import Topic


class FeedbackRepository:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._tracks = TrackRepository(store)

    def add_entry(
        self, kind: FeedbackKind, track_id: int, at: float, playlist_id: int | None = None
    ) -> int:
        """Store an entry and return its id. An identical earlier entry is replaced."""
        if kind != FeedbackKind.NOT_FOR_PLAYLIST:
            playlist_id = None
        elif not playlist_id:
            raise BadInputError("Only a saved playlist can remember what is not for it")
        with self._store.write_transaction(Topic.FEEDBACK) as connection:
            (track_id,) = self._tracks.resolve_merged_ids([track_id])
            query = "SELECT title, artist_id FROM tracks WHERE id = ?"
            if not (track := connection.execute(query, (track_id,)).fetchone()):
                raise BadInputError("That track is no longer in the library")
            if kind == FeedbackKind.NEVER_ARTIST and not track[1]:
                raise BadInputError(f"{track[0]} names no artist")
            entry_key = (FeedbackKind(kind).value, track_id, playlist_id)
            query = "DELETE FROM feedback WHERE kind = ? AND track_id = ? AND playlist_id IS ?"
            connection.execute(query, entry_key)
            query = """INSERT INTO feedback (kind, track_id, playlist_id, given_at)
                VALUES (?, ?, ?, ?) RETURNING id"""
            return int(connection.execute(query, (*entry_key, at)).fetchone()[0])

    def remove_entry(self, entry_id: int) -> bool:
        """Delete the entry `entry_id`, and return whether it existed."""
        with self._store.write_transaction(Topic.FEEDBACK) as connection:
            return bool(
                connection.execute("DELETE FROM feedback WHERE id = ?", (entry_id,)).rowcount
            )

    def list_entries(self) -> list[FeedbackEntry]:
        """Return all entries, newest first."""
        with self._store.read_transaction() as connection:
            query = (
                "SELECT id, kind, track_id, given_at, playlist_id FROM feedback ORDER BY id DESC"
            )
            rows = connection.execute(query).fetchall()
            tracks = self._tracks.get_tracks({row[2] for row in rows})
        return [
            FeedbackEntry(row[0], FeedbackKind(row[1]), tracks[row[2]], *row[3:]) for row in rows
        ]
