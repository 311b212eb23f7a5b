"""Readers for the files that `engine.history.export` writes."""

import re
from collections.abc import Iterator
from itertools import islice

from engine.errors import BadInputError
from engine.history.play import END_REASONS_BY_NAME, SELECTION_SOURCES_BY_NAME
from engine.history.types import ExportedPlay
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, SkipReason
from engine.library.track_reference import TrackReference
from engine.parsing.tables import find_header, parse_records, unescape_formula
from engine.parsing.timestamps import (
    DATE_ORDER_SAMPLE_ROWS,
    detect_day_first,
    parse_timestamp,
    to_unix_seconds,
)

_COLUMNS = {field: (field,) for field in ExportedPlay.__struct_fields__}
_REQUIRED_COLUMNS = ("started_at", "artist", "title")
_MAX_SECONDS = 1e9
# The last comma or point is taken as the decimal separator.
_GROUP_SEPARATOR = re.compile(r"[\s'’](?=\d{3})|[,.](?=\d{3}[,.])")


def is_history_table(file: InputFile) -> bool:
    header = find_header(file.decoded_head, _COLUMNS, _REQUIRED_COLUMNS)
    return header is not None


def read_json(file: InputFile) -> Iterator[Record]:
    rows = file.iter_json_rows(ExportedPlay)
    return (_convert_row(row, line_number) for line_number, row in enumerate(rows, 1))


def read_csv(file: InputFile) -> Iterator[Record]:
    text = file.read_text()
    sample = islice(parse_records(text, _COLUMNS, _REQUIRED_COLUMNS) or (), DATE_ORDER_SAMPLE_ROWS)
    day_first = detect_day_first(cells["started_at"] for _, cells in sample)
    for line_number, cells in parse_records(text, _COLUMNS, _REQUIRED_COLUMNS) or ():
        if not (cells["title"] or cells["uri"]):
            yield SkipReason.MISSING_TITLE  # such as a row of totals
            continue
        row = ExportedPlay(
            parse_timestamp(cells["started_at"], line_number, day_first),
            unescape_formula(cells["artist"]),
            unescape_formula(cells["title"]),
            unescape_formula(cells["album"]),
            _parse_seconds(cells["duration"], line_number),
            _parse_seconds(cells["played"], line_number),
            ended=cells["ended"] or "unknown",
            chosen_by=cells["chosen_by"] or "unknown",
            source=unescape_formula(cells["source"]),
            uri=unescape_formula(cells["uri"]),
        )
        yield _convert_row(row, line_number)


def _parse_seconds(cell: str, line_number: int) -> float | None:
    try:
        return float(_GROUP_SEPARATOR.sub("", cell).replace(",", ".")) if cell else None
    except ValueError:
        message = f"line {line_number}: {cell[:40]!r} is not a number of seconds"
        raise BadInputError(message) from None


def _convert_row(row: ExportedPlay, line_number: int) -> ImportedPlay:
    if not (0 <= (row.played or 0) < _MAX_SECONDS and 0 <= (row.duration or 0) < _MAX_SECONDS):
        raise BadInputError(
            f"line {line_number}: played ({row.played}) and duration ({row.duration})"
            f" must be at least 0 and less than {_MAX_SECONDS:,.0f} seconds"
        )
    try:
        ended = END_REASONS_BY_NAME[row.ended.lower()]
        chosen_by = SELECTION_SOURCES_BY_NAME[row.chosen_by.lower()]
    except KeyError as error:
        message = f"line {line_number}: {error} is not a valid value of ended or chosen_by"
        raise BadInputError(message) from None
    song = TrackReference(row.artist, row.title, row.album, row.uri, row.duration)
    started_at = to_unix_seconds(row.started_at)
    return ImportedPlay(song, row.source, started_at, row.played, ended, chosen_by)
