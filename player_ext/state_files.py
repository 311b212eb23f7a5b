"""Per-player state and lock files. They are outside the database to avoid its write lock."""

from pathlib import Path
from urllib.parse import quote

import msgspec
from filelock import FileLock, Timeout

from engine.atomic_write import create_directory, write_atomically
from engine.paths import DataPaths
from engine.settings import StoredStruct


class StateFile[Schema: StoredStruct]:
    """One struct, stored as JSON. Erasing history deletes the file if `contains_history` is set."""

    def __init__(
        self,
        paths: DataPaths,
        player_id: str,
        schema: type[Schema],
        contains_history: bool = False,
    ) -> None:
        directory = paths.learned_directory if contains_history else paths.data_directory
        self._path = _build_path(directory, player_id, f"{schema.STORAGE_KEY}.json")
        self._schema = schema

    def read_state(self) -> Schema:
        """Return the stored struct, or the defaults if the file is missing or invalid."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=self._schema, strict=False)
        except FileNotFoundError, msgspec.DecodeError:
            return self._schema()

    def write_state(self, state: Schema) -> None:
        create_directory(self._path.parent, 0o700)
        with write_atomically(self._path, 0o600) as file:
            file.write(msgspec.json.encode(state))


class ProcessLock:
    """A non-blocking inter-process lock for one player. It is released if its process dies."""

    def __init__(self, paths: DataPaths, player_id: str, lock_name: str) -> None:
        self._path = _build_path(paths.data_directory, player_id, f"{lock_name}.lock")
        self._lock = FileLock(self._path, blocking=False, thread_local=False)

    def try_acquire(self) -> bool:
        """Acquire the lock if it is free. Return whether this object holds it."""
        if not self._lock.is_locked:
            create_directory(self._path.parent, 0o700)
            try:
                self._lock.acquire()
            except Timeout:
                return False
        return True

    def release_lock(self) -> None:
        self._lock.release(force=True)

    def is_available(self) -> bool:
        """Test the lock by acquiring and releasing it."""
        acquired = self.try_acquire()
        self.release_lock()
        return acquired


def _build_path(directory: Path, player_id: str, suffix: str) -> Path:
    return directory / "players" / f"{quote(player_id, safe='')}.{suffix}"
