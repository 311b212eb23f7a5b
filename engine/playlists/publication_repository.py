"""The record of the playlists that Segue wrote outside its database."""

from collections.abc import Iterable

from engine.store.database import Store


class PublicationRepository:
    def __init__(self, store: Store) -> None:
        self._store = store

    def get_digests(self, destination_key: str) -> dict[str, set[bytes]]:
        """Return the digests of the contents that Segue wrote, by playlist name."""
        digests: dict[str, set[bytes]] = {}
        with self._store.read_transaction() as db:
            query = "SELECT name, digest FROM published_mixes WHERE destination = ?"
            for name, digest in db.execute(query, (destination_key,)):
                digests.setdefault(name, set()).add(digest)
        return digests

    def set_digests(self, destination_key: str, name: str, digests: Iterable[bytes]) -> None:
        with self._store.write_transaction() as db:
            query = "DELETE FROM published_mixes WHERE destination = ? AND name = ?"
            db.execute(query, (destination_key, name))
            db.executemany(
                "INSERT OR IGNORE INTO published_mixes VALUES (?, ?, ?)",
                [(destination_key, name, digest) for digest in digests],
            )
