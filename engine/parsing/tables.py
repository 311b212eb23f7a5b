"""Tolerant CSV parsing: any common delimiter, blank rows, and title rows above the header."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from engine.errors import BadInputError
from engine.parsing.files import MEGABYTE, read_bytes
from engine.parsing.normalization import normalize_text, strip_punctuation
from engine.parsing.text import decode_text

MAX_HEADER_ROWS = 20
MAX_TABLE_BYTES = 16 * MEGABYTE
_DELIMITERS = ",;\t|"
_END_SENTINEL = "\uffff"
_SAMPLE_CHARACTERS = 20_000
_HEADER_SEARCH_CHARACTERS = 200_000
_MAX_HEADING_CHARACTERS = 100
_MAX_NUMBER = 1e12
_GROUPED_INTEGER = re.compile(r"-?[1-9]\d{0,2}(?:[,.'’\s]\d{3})+")
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?[\r\n]')
# A spreadsheet evaluates a cell that starts like this, unless it is prefixed with an apostrophe.
_FORMULA_PREFIX = re.compile(r"'*[=+\-@\t\r]")

type Row = tuple[int, list[str]]  # line number and cells


def parse_rows(text: str, delimiter: str | None = None) -> Iterator[Row]:
    """Yield the non-blank rows, with whitespace stripped from each cell."""
    declaration = _DELIMITER_DECLARATION.match(text)
    delimiter = declaration[1] if declaration else delimiter or _rank_delimiters(text)[0]
    # An unclosed quote would silently consume the rest of the file. It consumes the sentinel too.
    lines = chain(io.StringIO(text, newline=""), ["\n", _END_SENTINEL])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    last_line = 0
    try:
        for row in reader:
            first_line = last_line + 1
            last_line = reader.line_num
            if row and row[-1].endswith(_END_SENTINEL):
                if row != [_END_SENTINEL]:
                    raise BadInputError(f"line {first_line} opens a quotation that never ends")
                continue
            cells = [cell.strip() for cell in row]
            if any(cells) and not (declaration and first_line == 1):
                yield first_line, cells
    except csv.Error as error:
        raise BadInputError(f"line {last_line + 1} is not valid CSV ({error})") from error


def parse_records(
    text: str, columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]] | None:
    """Return each row's line number and values by field, or None if there is no header.

    `columns` lists each field's headings in order of preference, ignoring case and punctuation.
    The header is the first row with all `required` fields. A missing column or cell is "".
    """
    if not (found := find_header(text, columns, required)):
        return None
    delimiter, header_line, header = found
    defaults = dict.fromkeys(columns, "")
    indices = find_column_indices(header, columns).items()
    return (
        (line, defaults | {field: row[i] for field, i in indices if i < len(row)})
        for line, row in parse_rows(text, delimiter)
        if line > header_line and row != header
    )


def find_header(
    text: str, columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> tuple[str, int, list[str]] | None:
    """Return the delimiter, line number and cells of the first row with all `required` fields."""
    required_columns = {field: columns[field] for field in required}
    prefix = text[:_HEADER_SEARCH_CHARACTERS]
    for delimiter in _rank_delimiters(prefix):
        with suppress(BadInputError):  # Reading the rows reports the error, if there is a header.
            for line_number, cells in islice(parse_rows(prefix, delimiter), MAX_HEADER_ROWS):
                if len(find_column_indices(cells, required_columns)) == len(required_columns):
                    return delimiter, line_number, cells
    return None


def find_column_indices(header: list[str], columns: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Return the index in `header` of each field of `columns` that has one."""
    headings = [*map(normalize_heading, header)]
    return {
        field: headings.index(heading)
        for field, names in columns.items()
        for name in reversed(names)
        if (heading := normalize_heading(name)) in headings
    }


def normalize_heading(heading: str) -> str:
    # lastfmstats appends the user name to its last heading: "Date#name".
    name = heading[:_MAX_HEADING_CHARACTERS]
    return strip_punctuation(normalize_text("date" if name.lower().startswith("date#") else name))


def parse_number(cell: str, line_number: int) -> float:
    """Parse a count of whole units, so that "201,340" and "201.340" both have a group separator."""
    is_grouped = _GROUPED_INTEGER.fullmatch(cell)
    try:
        number = float(re.sub(r"[^\d-]", "", cell) if is_grouped else cell.replace(",", "."))
    except ValueError:
        number = math.nan
    if not abs(number) < _MAX_NUMBER:
        raise BadInputError(f"line {line_number}: {cell[:40]!r} is not a valid number")
    return number


def read_table(
    path: Path, columns: Mapping[str, Sequence[str]], required: Collection[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Return `parse_records` of the file at `path`, which must have the `required` columns."""
    records = parse_records(decode_text(read_bytes(path, MAX_TABLE_BYTES)), columns, required)
    if records is None:
        raise BadInputError(f"it has no header row with the columns {', '.join(required)}")
    return records


def split_list(cell: str) -> list[str]:
    """Return the non-empty items of a cell that separates them with semicolons."""
    return [item.strip() for item in cell.split(";") if item.strip()]


def escape_formula(cell: str) -> str:
    """Prefix `cell` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{cell}" if _FORMULA_PREFIX.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PREFIX.match(cell) else cell


def _rank_delimiters(text: str) -> list[str]:
    """Return the delimiters that `text` may use, most likely first."""
    scores = {delimiter: _score_delimiter(text, delimiter) for delimiter in _DELIMITERS}
    candidates = [delimiter for delimiter, score in scores.items() if any(score)]
    return sorted(candidates, key=scores.__getitem__, reverse=True) or [","]


def _score_delimiter(text: str, delimiter: str) -> tuple[int, int]:
    """Return `(row_count, cell_count)` for the most common cell count above 1 in a sample."""
    sample = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    widths = Counter(map(len, csv.reader(sample, delimiter=delimiter, skipinitialspace=True)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))
