"""The layout of the data directory."""

import os
from pathlib import Path
from urllib.parse import quote

import platformdirs


class DataPaths:
    """All state is under one directory, so that it is easy to find, protect and move.

    `data_directory` defaults to `$SEGUE_HOME`, then to the platform's user data directory.
    """

    def __init__(self, data_directory: Path | None = None) -> None:
        # No shell expands "~" in a variable that a service unit or a plugin sets.
        directory = data_directory or os.path.expanduser(os.environ.get("SEGUE_HOME", ""))
        directory = directory or platformdirs.user_data_path("segue", False)
        self.data_directory = Path(directory).absolute()
        self.database_path = self.data_directory / "segue.db"
        # Everything in the cache can be rebuilt from the database.
        self.cache_directory = self.data_directory / "cache"
        # Derived from the play history, so it is deleted whenever plays are erased.
        self.learned_directory = self.cache_directory / "learned"
        self.log_path = self.data_directory / "segue.log"


def build_sqlite_uri(path: Path, mode: str) -> str:
    """`Path.as_uri` imports `urllib.request`, which would add 30 ms to every command."""
    return f"file:///{quote(os.fsencode(path.absolute().as_posix().lstrip('/')))}?mode={mode}"
