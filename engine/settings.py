"""User settings. Each package declares its sections as frozen structs with defaults."""

from typing import ClassVar, Protocol, cast

import msgspec

from engine.store.database import Store
from engine.store.types import Topic


class StoredStruct(Protocol):
    """A struct whose fields all have defaults, persisted under the class constant `STORAGE_KEY`.

    The key and the encoded field names are part of the storage format: changing one without a
    migration resets the stored values to their defaults. To rename a field, keep its encoded name
    with `msgspec.field(name=...)`.
    """

    STORAGE_KEY: ClassVar[str]


class Settings:
    """Stores each section as JSON in the `settings` row named by its `STORAGE_KEY`."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get_section[Section: StoredStruct](self, section: type[Section]) -> Section:
        with self._store.read_transaction() as db:
            row = db.execute(
                "SELECT value FROM settings WHERE name = ?", (section.STORAGE_KEY,)
            ).fetchone()
        return msgspec.json.decode(row[0], type=section) if row else section()

    def update_section[Section: StoredStruct](
        self, section: type[Section], **changes: object
    ) -> Section:
        """Set the fields in `changes`. An invalid value raises `msgspec.ValidationError`."""
        with self._store.write_transaction(Topic.SETTINGS) as db:
            current = cast(msgspec.Struct, self.get_section(section))
            value = msgspec.json.encode(msgspec.structs.replace(current, **changes))
            db.execute("REPLACE INTO settings VALUES (?, ?)", (section.STORAGE_KEY, value.decode()))
            return self.get_section(section)
