"""Reading all files of an import into memory, before anything is matched or stored."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.importing.deduplication import PLAY_RECORD_DTYPE, PlayRecords, compute_name_hash
from engine.importing.formats.detection import TABLE_FORMAT, describe_unknown_format, detect_format
from engine.importing.formats.input_files import InputFile, iter_input_files
from engine.importing.formats.records import (
    ExportTime,
    ImportedCounts,
    ImportedPlay,
    Record,
    SkipReason,
)
from engine.library.track_reference import TrackReference
from engine.parsing.files import prefix_errors
from engine.parsing.timestamps import MIN_TIMESTAMP
from engine.parsing.uris import display_path
from engine.playlists.playlist import Playlist, PlaylistEntry
from engine.progress import ProgressCallback

MAX_ROW_COUNT = 5_000_000
MAX_SOURCE_COUNT = 1_000
_MAX_CLOCK_SKEW_SECONDS = 2 * 86400
_PROGRESS_INTERVAL_ROWS = 20_000
# Spotify splits the playlists of one export over several files.
_SPOTIFY_PLAYLIST_FILE = re.compile(r"Playlist\d+\.json")


class PlaylistVersion(NamedTuple):
    """A playlist as one export has it. The version with the latest times is the current one."""

    playlist: Playlist
    exported_at: float
    modified_at: float  # of the file

    @property
    def sort_key(self) -> tuple[float, float, int, bytes]:
        content = msgspec.msgpack.encode(self.playlist)
        return self.exported_at, self.modified_at, len(content), content


class ImportBatch:
    """The validated records of all files in `paths`."""

    def __init__(
        self, paths: Sequence[Path], progress: ProgressCallback, database_path: Path
    ) -> None:
        self.formats_by_file: dict[str, str] = {}
        self.skipped_files: list[str] = []
        self.skipped_rows: Counter[SkipReason] = Counter()
        # The fields `track` and `source_index` hold values of `song_indices` and `source_indices`.
        self.plays_by_file: list[PlayRecords] = []
        self.song_indices: dict[TrackReference, int] = {}
        self.source_indices: dict[str, int] = {}
        self.counts_by_file: list[list[ImportedCounts]] = []
        self._playlists_by_file: dict[Path, list[PlaylistVersion]] = {}
        self._progress = progress
        self._row_count = 0
        self._max_timestamp = time.time() + _MAX_CLOCK_SKEW_SECONDS
        for path in paths:
            self._table_error = ""  # why a table in this directory or zip was skipped
            files = iter_input_files(path, database_path)
            if not sum(self._read_file(file, is_required=file.path == path) for file in files):
                cause = f" ({self._table_error})" if self._table_error else ""
                raise BadInputError(
                    f"{display_path(path)}: contains no history or playlists{cause}"
                )
        self.playlists_by_source = self._select_playlists()
        name_hashes = np.fromiter(map(_hash_song, self.song_indices), np.int64)
        for plays in self.plays_by_file:
            plays["name_hash"] = name_hashes[plays["track"]]

    def _read_file(self, file: InputFile, is_required: bool) -> bool:
        """Add the records of `file`, and return whether its format is supported.

        An unsupported format is an error if `is_required`; otherwise the file is skipped.
        """
        name = display_path(file.path)
        self._progress("Reading", self._row_count, None)
        with prefix_errors(file.path):
            file_format = detect_format(file) if file.size_bytes else None
            try:
                if not file_format:
                    raise BadInputError(describe_unknown_format(file))
                self._add_records(file_format.read_records(file), file)
            except BadInputError as error:
                if is_required or file_format not in (None, TABLE_FORMAT):
                    raise
                if file_format:
                    self._table_error = f"{display_path(file.path.name)}: {error}"
                self.skipped_files.append(name)
                return False
        self.formats_by_file[name] = file_format.name
        return True

    def _add_records(self, records: Iterable[Record], file: InputFile) -> None:
        song_indices = self.song_indices
        source_indices = self.source_indices
        plays = []
        counts = []
        playlists = []
        exported_at = 0.0
        for record in records:
            self._row_count += 1
            if not self._row_count % _PROGRESS_INTERVAL_ROWS:
                self._progress("Reading", self._row_count, None)
            if self._row_count > MAX_ROW_COUNT:
                raise BadInputError(f"the import exceeds the limit of {MAX_ROW_COUNT:,} rows")
            if isinstance(record, ImportedPlay):
                if not (record.song.title.strip() or record.song.location):
                    self.skipped_rows[SkipReason.MISSING_TITLE] += 1
                elif not MIN_TIMESTAMP < record.started_at < self._max_timestamp or (
                    abs(record.reported_at or 0) > 2 * self._max_timestamp
                ):
                    self.skipped_rows[SkipReason.INVALID_DATE] += 1
                else:
                    # In the order of `PLAY_RECORD_DTYPE`. The zeros are filled in later.
                    plays.append(
                        (
                            0,
                            song_indices.setdefault(record.song, len(song_indices)),
                            0,
                            0,
                            record.started_at,
                            record.played,
                            record.ended,
                            record.chosen_by,
                            source_indices.setdefault(record.source, len(source_indices)),
                            record.may_be_end_time,
                            record.may_be_podcast,
                            0,
                            record.reported_at,
                        )
                    )
            elif isinstance(record, ImportedCounts):
                has_data = record.play_count > 0 or record.skip_count > 0 or record.rating > 0
                if record.song.display_text and has_data:
                    song_indices.setdefault(record.song, len(song_indices))
                    counts.append(record)
            elif isinstance(record, Playlist):
                playlist = replace(record, name=record.name.strip() or "Untitled")
                playlists.append(PlaylistVersion(playlist, exported_at, file.modified_at))
            elif isinstance(record, ExportTime):
                is_valid = 0 < record.timestamp < self._max_timestamp
                exported_at = record.timestamp if is_valid else 0
            else:
                self.skipped_rows[record] += 1
        if len(source_indices) > MAX_SOURCE_COUNT:
            raise BadInputError(f"the plays have more than {MAX_SOURCE_COUNT:,} different sources")
        if plays:
            self.plays_by_file.append(np.array(plays, PLAY_RECORD_DTYPE))
        if counts:
            self.counts_by_file.append(counts)
        if playlists:
            self._playlists_by_file[file.path] = playlists

    def _select_playlists(self) -> dict[str, PlaylistVersion]:
        """Return the newest version of each playlist, by source.

        Playlists of one export with the same source but different entries become `SOURCE#N`.
        """
        numbers: dict[tuple[Path, str], dict[tuple[PlaylistEntry, ...], int]] = {}
        newest: dict[str, PlaylistVersion] = {}
        for path, versions in sorted(self._playlists_by_file.items()):
            export_path = path.parent if _SPOTIFY_PLAYLIST_FILE.fullmatch(path.name) else path
            for version in versions:
                source = version.playlist.source or ""
                namesakes = numbers.setdefault((export_path, source), {})
                number = namesakes.setdefault(tuple(version.playlist.entries), len(namesakes))
                key = f"{source}#{number}" if number else source
                if key not in newest or version.sort_key > newest[key].sort_key:
                    newest[key] = version
        return newest


def _hash_song(song: TrackReference) -> int:
    """The album is left out, because some services omit it."""
    return compute_name_hash(song.artist, song.title or song.location)
