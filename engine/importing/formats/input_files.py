"""The input files of an import: given directly, found in a directory, or members of a zip."""

import calendar
import codecs
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from engine.errors import BadInputError
from engine.parsing.files import MEGABYTE, prefix_errors, validate_file_size
from engine.parsing.markup import parse_json
from engine.parsing.text import decode_text

MAX_FILE_BYTES = 512 * MEGABYTE
MAX_UNPACKED_BYTES = 2048 * MEGABYTE
MAX_FILE_COUNT = 5_000
PLAYLIST_SUFFIXES = (".m3u", ".m3u8", ".pls", ".xspf", ".wpl", ".zpl")
_HEAD_BYTES = 65_536
# Only these are opened in a directory or a zip, which may also contain a whole music library.
_CANDIDATE_SUFFIXES = (
    *(".json", ".jsonl", ".csv", ".tsv", ".txt", ".log", ".xml", ".db", ".zip"),
    *PLAYLIST_SUFFIXES,
)
_ZIP_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class InputFile:
    """A file or zip member that is read lazily. `read_prefix(n)` returns its first `n` bytes."""

    def __init__(
        self,
        path: Path,
        size_bytes: int,
        modified_at: float,
        read_prefix: Callable[[int], bytes],
        is_zip_member: bool,
    ) -> None:
        self.path = path
        self.size_bytes = size_bytes
        self.modified_at = modified_at
        self.is_zip_member = is_zip_member
        self._read_prefix = read_prefix

    @cached_property
    def head(self) -> str:
        """The ASCII in the first `_HEAD_BYTES`, in any encoding, for format detection."""
        text = self._read_prefix(_HEAD_BYTES).replace(b"\0", b"").decode("ascii", "ignore")
        # In a table, a leading tab is an empty cell, so it is not stripped.
        return text.lstrip() if text.lstrip().startswith(("[", "{", "<", "#")) else text

    @cached_property
    def decoded_head(self) -> str:
        """The whole lines in the first `_HEAD_BYTES`, or "" if they are not text."""
        data = self._read_prefix(_HEAD_BYTES)
        if self.size_bytes > _HEAD_BYTES:
            data = data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)]
        try:
            return decode_text(data)
        except BadInputError:
            return ""

    def read_bytes(self, max_bytes: int = MAX_FILE_BYTES) -> bytes:
        validate_file_size(self.size_bytes, max_bytes)
        return self._read_prefix(self.size_bytes)

    def read_text(self) -> str:
        return decode_text(self.read_bytes())

    def read_markup(self) -> bytes | str:
        """Return JSON or XML. UTF-8 stays undecoded, because parsing bytes uses less memory."""
        data = self.read_bytes()
        return decode_text(data) if b"\0" in data[:8] else data.removeprefix(codecs.BOM_UTF8)

    def iter_json_rows[RowT](self, row_type: type[RowT]) -> Iterator[RowT]:
        """Yield the items of a JSON array, or the lines of JSON Lines, as `row_type`."""
        content = self.read_markup()
        if self.head.startswith("["):
            list_type: Any = list  # mypy rejects `list[row_type]` with a variable
            yield from parse_json(content, list_type[row_type])
            return
        lines = (content.encode() if isinstance(content, str) else content).splitlines()
        for line_number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield parse_json(line, row_type)
            except BadInputError as error:
                raise BadInputError(f"line {line_number}: {error}") from error


def iter_input_files(path: Path, database_path: Path) -> Iterator[InputFile]:
    """Yield the file at `path`, or the candidate files in it if it is a directory or a zip."""
    with prefix_errors(path):
        file_paths = _find_candidate_files(path) if path.is_dir() else [path]
    for file_path in file_paths:
        with prefix_errors(file_path):
            status = file_path.stat()
            if not file_path.is_file():
                raise BadInputError("not a regular file")
            if file_path.samefile(database_path):
                continue  # Closing any descriptor of the database would release SQLite's locks.
            read_prefix = partial(_read_file_prefix, file_path)
            if read_prefix(4) in _ZIP_SIGNATURES:
                yield from _iter_zip_members(file_path)
            else:
                yield InputFile(
                    file_path, status.st_size, status.st_mtime, read_prefix, is_zip_member=False
                )


def _find_candidate_files(directory: Path) -> list[Path]:
    def raise_error(error: OSError) -> None:
        raise error

    file_paths: list[Path] = []
    for parent, _, names in os.walk(directory, onerror=raise_error):
        paths = (Path(parent, name) for name in names if _is_candidate_name(name))
        file_paths += filter(Path.is_file, paths)
        _validate_file_count(len(file_paths))
    return sorted(file_paths)


def _iter_zip_members(path: Path) -> Iterator[InputFile]:
    if path.suffix.lower() in (".xlsx", ".ods", ".numbers"):  # zip-based formats
        raise BadInputError(f"{path.suffix} spreadsheets are not supported; save it as CSV")
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_ERRORS as error:
        raise BadInputError("the zip is corrupt or truncated") from error
    with archive:
        members = [member for member in archive.infolist() if _is_candidate_name(member.filename)]
        _validate_file_count(len(members))
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            limit_megabytes = MAX_UNPACKED_BYTES // MEGABYTE
            raise BadInputError(f"the unpacked size exceeds the limit of {limit_megabytes:,} MB")
        for member in sorted(members, key=lambda member: member.filename):
            yield InputFile(
                path / member.filename.lstrip("/"),
                member.file_size,
                _get_member_time(member),
                partial(_read_member_prefix, archive, member),
                is_zip_member=True,
            )


def _get_member_time(member: zipfile.ZipInfo) -> float:
    """A zip has no time zone. Reading its times as UTC keeps them independent of the local one."""
    year, month, *day_and_time = member.date_time
    return calendar.timegm((year, min(max(month, 1), 12), *day_and_time))


def _read_file_prefix(path: Path, size_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size_bytes)


def _read_member_prefix(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, size_bytes: int
) -> bytes:
    is_encrypted = member.flag_bits & 1
    # `zipfile` cannot limit the output of other compression methods to the declared size.
    if is_encrypted or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise BadInputError("the zip is encrypted or does not use Deflate; unpack it first")
    try:
        with archive.open(member) as file:
            return file.read(size_bytes)
    except _ZIP_ERRORS as error:
        raise BadInputError(f"the zip is corrupt ({error})") from error


def _is_candidate_name(name: str) -> bool:
    is_apple_double = name.rpartition("/")[2].startswith("._")
    return name.lower().endswith(_CANDIDATE_SUFFIXES) and not is_apple_double


def _validate_file_count(file_count: int) -> None:
    if file_count > MAX_FILE_COUNT:
        raise BadInputError(f"the number of files to read exceeds the limit of {MAX_FILE_COUNT:,}")
