"""Matching another player's paths to scanned files."""

import sqlite3
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import takewhile

from engine.library.identity import split_normalized_path
from engine.library.matching.candidates import DURATION_TOLERANCE_SECONDS, Candidate
from engine.library.matching.queries import find_scanned_by_file_key, has_scanned_files
from engine.parsing.uris import TimeRange, add_time_range, list_path_variants, split_time_range

# A file name that at least this many files share, such as "01", is cached across batches.
_MIN_FILES_TO_CACHE = 20
_START_TOLERANCE_SECONDS = 1.0
# Files of one name with their reversed path components, by directory name. "" lists all of them.
type _FilesByDirectory = dict[str, list[tuple[list[str], Candidate]]]


class LocalFileMatcher:
    """Create one for each pass over a library: its cache misses files scanned in the meantime."""

    def __init__(self) -> None:
        self._cache: dict[str, _FilesByDirectory] = {}

    def match_paths(
        self, db: sqlite3.Connection, durations: Mapping[str, float | None]
    ) -> dict[str, int]:
        """Return, by path, the id of the file with that duration and the longest common suffix.

        Either root may be deeper in the tree, so equal file and directory names are sufficient.
        A path that ends in a time range matches the cue sheet's track that starts there. The path
        of a whole file that a sheet divides gives one result for each range instead.
        """
        if not has_scanned_files(db):
            return {}
        reversed_paths = {
            path: split_normalized_path(split_time_range(path)[0])[::-1] for path in durations
        }
        files_by_name = self._load_files(db, {parts[0] for parts in reversed_paths.values()})
        track_ids = {}
        for path, parts in reversed_paths.items():
            duration = durations[path] or 0.0
            directory = "".join(parts[1:2])
            files = files_by_name.get(parts[0], {}).get(directory, ())
            file_path, time_range = split_time_range(path)
            scores = [
                (
                    _count_common_prefix(parts, file_parts),
                    split_time_range(file.uri)[0][-4:] == file_path[-4:],
                    file.playability,
                    file.id,
                )
                for file_parts, file in files
                if abs((file.duration or 0.0) - duration) <= DURATION_TOLERANCE_SECONDS
                and _has_same_start(time_range, file)
            ]
            if scores:
                track_ids[path] = max(scores)[-1]
            elif files and not time_range:
                track_ids |= _match_ranges(path, parts, duration, files)
        return track_ids

    def _load_files(self, db: sqlite3.Connection, names: set[str]) -> dict[str, _FilesByDirectory]:
        files_by_name = dict(self._cache)
        for name, files in find_scanned_by_file_key(db, names - files_by_name.keys()).items():
            files_by_directory: _FilesByDirectory = defaultdict(list)
            for file in files:
                parts = split_normalized_path(list_path_variants(file.uri)[0])[::-1]
                for directory in {"", *parts[1:2]}:
                    files_by_directory[directory].append((parts, file))
            files_by_name[name] = files_by_directory
            if len(files) >= _MIN_FILES_TO_CACHE:
                self._cache[name] = files_by_directory
        return files_by_name


def _has_same_start(time_range: TimeRange | None, file: Candidate) -> bool:
    file_range = split_time_range(file.uri)[1]
    starts = [each.start if each else 0.0 for each in (time_range, file_range)]
    tolerance = _START_TOLERANCE_SECONDS if file_range else DURATION_TOLERANCE_SECONDS
    return abs(starts[0] - starts[1]) <= tolerance


def _match_ranges(
    path: str, parts: list[str], duration: float, files: Sequence[tuple[list[str], Candidate]]
) -> dict[str, int]:
    """Return the ranges of the best divided file among `files` that lasts `duration`, by path."""
    ids_by_file: dict[str, dict[str, int]] = defaultdict(dict)
    scores = []
    for file_parts, file in files:
        file_uri, time_range = split_time_range(file.uri)
        if time_range and file.playability:
            ids_by_file[file_uri][add_time_range(path, time_range)] = file.id
            end = time_range.start + (file.duration or 0.0)
            if time_range.end is None and abs(end - duration) <= DURATION_TOLERANCE_SECONDS:
                scores.append((_count_common_prefix(parts, file_parts), file_uri))
    return ids_by_file[max(scores)[1]] if scores else {}


def _count_common_prefix(first: list[str], second: list[str]) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first, second, strict=False))))
