"""Stores the requests of the saved mixes."""

import msgspec

from engine.errors import BadInputError
from engine.recommend.types import MixRequest
from engine.store.database import Store
from engine.store.types import Topic

MAX_SAVED_MIXES = 100


class MixDefinition(msgspec.Struct, frozen=True):
    name: str
    request: MixRequest
    count: int | None
    seconds: float | None


class SavedMixRepository:
    """Names are compared without regard to case, since they become file names."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def list_definitions(self) -> list[MixDefinition]:
        with self._store.read_transaction() as db:
            query = "SELECT name, request, track_count, seconds FROM saved_mixes ORDER BY rowid"
            return [
                MixDefinition(name, msgspec.json.decode(request, type=MixRequest), count, seconds)
                for name, request, count, seconds in db.execute(query)
            ]

    def find_definition(self, name: str) -> MixDefinition | None:
        key = name.strip().casefold()
        return next((item for item in self.list_definitions() if item.name.casefold() == key), None)

    def save_definition(self, definition: MixDefinition, replace: bool) -> None:
        with self._store.write_transaction(Topic.MIXES) as db:
            if existing := self.find_definition(definition.name):
                if not replace:
                    raise BadInputError(f"There is already a saved mix named {existing.name}")
                self.delete_definition(existing.name)
            if len(self.list_definitions()) >= MAX_SAVED_MIXES:
                raise BadInputError(f"Segue keeps at most {MAX_SAVED_MIXES} saved mixes")
            request = msgspec.json.encode(definition.request).decode()
            db.execute(
                "INSERT INTO saved_mixes VALUES (?, ?, ?, ?)",
                (definition.name, request, definition.count, definition.seconds),
            )

    def delete_definition(self, name: str) -> None:
        with self._store.write_transaction(Topic.MIXES) as db:
            if not (definition := self.find_definition(name)):
                raise BadInputError(f"There is no saved mix named {name}")
            db.execute("DELETE FROM saved_mixes WHERE name = ?", (definition.name,))

    def count_inputs(self) -> tuple[int, int]:
        """Return about how many tracks and how many records of listening the mixes draw on."""
        query = """SELECT (SELECT count(*) FROM tracks)
                - (SELECT count(*) FROM tracks WHERE NOT available),
            (SELECT ifnull(max(id), 0) FROM plays) + (SELECT count(*) FROM totals)"""
        with self._store.read_transaction() as db:
            track_count, history_count = db.execute(query).fetchone()
        return track_count, history_count
