"""Data types of the store that any layer may import."""

from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from engine.errors import BadInputError

_MAX_BULK_BATCH_SIZE = 8000  # Other writers wait for a batch, which takes about half a second.


def compute_bulk_batch_size(saved_count: int, min_size: int) -> int:
    """Return how many tracks to save in the next transaction, after `saved_count` of an import.

    A commit rewrites most pages of the indexes on names, so a constant size takes quadratic time.
    """
    return max(min_size, min(saved_count // 3, _MAX_BULK_BATCH_SIZE))


class Topic(StrEnum):
    """A category of data with its own revision counter, which readers poll to detect changes."""

    LIBRARY = "library"
    PLAYS = "plays"
    # Existing history changed: plays were removed or moved, or tracks were merged or renamed.
    GENERATION = "generation"
    # Plays were erased, undone or replaced: all data derived from them must be discarded.
    FORGOTTEN = "forgotten"
    TOTALS = "totals"
    PLAYLISTS = "playlists"
    FEEDBACK = "feedback"
    RATINGS = "ratings"
    MIXES = "mixes"
    SETTINGS = "settings"
    SOUND = "sound"
    MODELS = "models"


class WouldReplaceError(BadInputError):
    """The database contains user data. Ask for confirmation, then restore with `replace=True`."""


class RestoreResult(NamedTuple):
    """Describes the database that a restore replaced."""

    previous_database_path: Path | None  # None if it contained no user data
    music_directories: list[Path]
