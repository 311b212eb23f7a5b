"""Named arrays in an `.npz` file, valid only for the cache key that it was saved with."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.atomic_write import write_atomically

type Array = NDArray[Any]

_CACHE_KEY_ARRAY = "stamp"  # part of the file format

_logger = logging.getLogger(__name__)


def save_arrays(path: Path, arrays: Mapping[str, Any], cache_key: str) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with write_atomically(path, 0o600) as file:
        np.savez(file, allow_pickle=False, **{_CACHE_KEY_ARRAY: cache_key}, **arrays)


def load_arrays(path: Path, cache_key: str | re.Pattern[str]) -> dict[str, Array] | None:
    """Return None if `path` is missing, unreadable or saved with a key other than `cache_key`."""
    pattern = re.escape(cache_key) if isinstance(cache_key, str) else cache_key
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            if re.fullmatch(pattern, str(arrays[_CACHE_KEY_ARRAY])):
                return {name: arrays[name] for name in arrays if name != _CACHE_KEY_ARRAY}
    except FileNotFoundError:
        pass
    except Exception:  # zipfile and numpy raise many exception types for a corrupt file
        _logger.info("%s is unreadable, and will be rebuilt", path, exc_info=True)
    return None


def add_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def select_prefix(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Return the arrays under `prefix`, without it: the inverse of `add_prefix`."""
    # Only the selected values are read, because an open `.npz` file loads each on access.
    return {
        name.removeprefix(f"{prefix}."): arrays[name]
        for name in arrays
        if name.startswith(f"{prefix}.")
    }


def collect_arrays(instance: object) -> dict[str, Array]:
    """Return the public array attributes of `instance`, recursively, by dotted name."""
    arrays: dict[str, Array] = {}
    for name, value in vars(instance).items():
        if not name.startswith("_"):
            is_array = isinstance(value, np.ndarray)
            arrays |= {name: value} if is_array else add_prefix(name, collect_arrays(value))
    return arrays


def restore_arrays(instance: object, arrays: Mapping[str, Array]) -> None:
    """Set the attributes of `instance` from `arrays`: the inverse of `collect_arrays`."""
    for name, value in vars(instance).items():
        if name in arrays:
            setattr(instance, name, arrays[name])
        elif not name.startswith("_"):
            restore_arrays(value, select_prefix(name, arrays))
