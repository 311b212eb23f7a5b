"""Reader for tables with a play in each row, such as the CSV of the Last.fm export tools."""

import re
from collections.abc import Iterator
from itertools import islice

from engine.errors import BadInputError
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, SkipReason, order_scrobbles
from engine.library.track_reference import TrackReference
from engine.parsing.song_tables import PlayColumns, SongTable
from engine.parsing.tables import find_column_indices, parse_number
from engine.parsing.timestamps import (
    DATE_ORDER_SAMPLE_ROWS,
    detect_day_first,
    parse_timestamp,
    parse_unix_time,
)
from engine.playlists.format_utils import parse_duration

_DETAIL_COLUMNS = {
    "played_milliseconds": ("ms played", "played ms", "play duration milliseconds"),
    "played_seconds": ("seconds played", "played seconds", "listening time"),
    "private": ("incognito mode",),
    "event": ("event",),
}
# Pano Scrobbler logs these events among its scrobbles.
_OTHER_EVENTS = frozenset(("love", "unlove", "nowplaying"))
# The headings of Last.fm's API, lastfmstats, Pano Scrobbler, and an export with numbered rows.
_LASTFM_HEADER = re.compile(r"\buts\b|,Date#|,timeMs\b|^,date,artist,track,album$")
_MISSING_INDEX = -1  # `_iter_rows` appends an empty cell to each row.


def has_play_times(file: InputFile) -> bool:
    """Return whether `file` is a table with a time of play in each row, readable or not."""
    try:
        return SongTable(file.decoded_head).find_play_columns() is not None
    except BadInputError:
        return True


def is_readable(file: InputFile) -> bool:
    try:
        return SongTable(file.decoded_head).find_play_columns() is not None
    except BadInputError:
        return False


def is_lastfm_export(file: InputFile) -> bool:
    return is_readable(file) and _has_lastfm_header(SongTable(file.decoded_head))


def _has_lastfm_header(table: SongTable) -> bool:
    """The only tables of plays that are read without a header are those of Last.fm's tools."""
    return not table.header or bool(_LASTFM_HEADER.search(",".join(table.header)))


def read_history(file: InputFile) -> Iterator[Record]:
    table = SongTable(file.read_text())
    if (columns := table.find_play_columns()) is None:
        raise BadInputError("the table has no column with the time of each play")
    day_first = detect_day_first(
        timestamp for *_, timestamp in islice(_iter_rows(table, columns), DATE_ORDER_SAMPLE_ROWS)
    )
    details = find_column_indices(table.header, _DETAIL_COLUMNS)
    indices = {**columns.fields, **details}
    if "artist" in indices and "title" in indices:
        indices.pop("location", None)  # In a service's export, it is a URL or a city.
    artist, title, album, location, seconds, milliseconds, event, private = (
        indices.get(field, _MISSING_INDEX)
        for field in (
            *("artist", "title", "album", "location", "seconds", "milliseconds"),
            *("event", "private"),
        )
    )
    if seconds in (columns.timestamp, columns.unix_time):
        seconds = _MISSING_INDEX
    played_index = details.get("played_milliseconds", details.get("played_seconds"))
    source = "lastfm" if _has_lastfm_header(table) else "table"
    plays = []
    for line_number, cells, timestamp in _iter_rows(table, columns):
        if details and cells[event].lower() in _OTHER_EVENTS:
            yield SkipReason.NOT_A_PLAY
            continue
        if details and cells[private].lower() == "true":
            yield SkipReason.PRIVATE
            continue
        if not (cells[title] or cells[location]):
            yield SkipReason.MISSING_TITLE
            continue
        duration = None
        if cells[milliseconds] or cells[seconds]:
            duration = parse_duration(cells[milliseconds], 0.001) or parse_duration(cells[seconds])
        song = TrackReference(cells[artist], cells[title], cells[album], cells[location], duration)
        reported_at = parse_timestamp(timestamp, line_number, day_first)
        if played_index is None or not cells[played_index]:
            plays.append(
                ImportedPlay(song, source, reported_at, may_be_end_time=columns.is_end_time)
            )
        else:
            if "played_milliseconds" in details:
                played = max(parse_number(cells[played_index], line_number), 0) / 1000
            else:
                played = parse_duration(cells[played_index]) or 0
            started_at = reported_at - played if columns.is_end_time else reported_at
            plays.append(ImportedPlay(song, source, started_at, played))
    yield from order_scrobbles(plays)


def _iter_rows(table: SongTable, columns: PlayColumns) -> Iterator[tuple[int, list[str], str]]:
    """Yield the line number, cells and unparsed timestamp of each row."""
    _, timestamp_index, unix_index, time_index, _ = columns
    width = len(table.header)
    for line_number, cells in table.iter_rows():
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif not width and len(cells) < 4:
            raise BadInputError(f"line {line_number}: expected 4 columns, found {len(cells)}")
        cells.append("")
        timestamp = cells[timestamp_index]
        if unix_index is not None and (parse_unix_time(cells[unix_index]) or not timestamp):
            timestamp = cells[unix_index]
        elif time_index is not None:
            timestamp = f"{timestamp} {cells[time_index]}".strip()
        yield line_number, cells, timestamp
