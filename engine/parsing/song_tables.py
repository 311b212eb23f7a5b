"""Tables with a song in each row: which column holds what, and whether the rows are plays.

A heading only proposes a column's meaning. The values in a sample of rows confirm it.
"""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from statistics import median
from typing import NamedTuple

from engine.errors import BadInputError
from engine.parsing.tables import (
    MAX_HEADER_ROWS,
    Row,
    find_column_indices,
    find_header,
    normalize_heading,
    parse_rows,
)
from engine.parsing.timestamps import has_date_and_time, is_date, is_timestamp, to_unix_seconds

SONG_COLUMNS = {
    "title": (
        *("title", "track name", "track title", "song name", "song title", "song", "track", "name"),
        *("titel", "titre", "título", "titolo", "название", "master metadata track name"),
    ),
    "artist": (
        *("artist", "artist name(s)", "artist name", "artists", "artist(s)", "track artist"),
        *("performer", "interpret", "künstler", "artiste", "artista", "исполнитель"),
        *("album artist", "master metadata album artist name"),
    ),
    "album": (
        *("album", "album name", "album title", "release", "release name", "альбом"),
        "master metadata album album name",
    ),
    "location": ("location", "path", "file path", "file", "file name", "uri", "url"),
    "seconds": ("duration", "length", "seconds", "time"),
    "milliseconds": ("track duration (ms)", "duration (ms)", "length (ms)"),
}
_SAMPLE_ROWS = 500
_MAX_LISTED_COLUMNS = 12

# The heading patterns apply to the result of `normalize_heading`.
# The times of a library listing, in the languages that iTunes and Exportify write most often.
_OTHER_TIME_HEADING = re.compile(
    "last(?!fm)|first|add|modif|updat|releas|publi|purchas|skip|liked|loved|saved|favo|import"
    "|zuletzt|hinzugef|geandert|derni|ajout|ultim|anadi|agregad|aggiunt|послед|добавл|измен"
)
_PLAY_HEADING = re.compile("play(?!list)|listen|scrobbl|heard|stream|gespielt|ecout|прослуш")
_TIME_HEADING = re.compile(
    "time|date|when|start|utc|unix|epoch|^u?ts$|^day$|^end(?:ed)?(?:at)?$"
    "|datum|zeit|fecha|hora|heure|^data$|^ora$|дата|время"
)
_START_HEADING = re.compile("(?:played|listened|scrobbled)at")
_END_HEADING = re.compile("^(?:end|stop|finish)|end(?:time|date)|ended")
_UNIX_HEADING = re.compile("^uts$|unix|epoch|timems")
_NUMBER_HEADING = re.compile("ids?$|identifier|size|bytes|upc|ean|code|count|duration|length|views")

_TRACK_NUMBER = re.compile(r"\d{1,3}(?:\s*(?:/|of)\s*\d{1,3}|\.0?)?|[a-d]\d\d?", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?\s*([ap]\.?m\.?)?", re.I)
_MIDNIGHT = re.compile(r"(?<!1970)[T ]0?0:00(?::00(?:\.0+)?)?\s*(?:Z|UTC|\+00:?00)?$| 12:00:00 AM")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
_TOTAL_LABEL = re.compile(
    r"(?:grand )?(?:totals?|totale|totaal|sum|summe|gesamt|итого|всего)"
    r"(?: (?:time|length|duration|tracks|songs|plays))?\W*(?:\d.*)?",
    re.IGNORECASE,
)
_FIRST_SCROBBLE_YEAR = 2002
# Most tracks are shorter, so "3:45" is more likely a duration, and "18:04" a time of day.
_MAX_TYPICAL_MINUTES = 10


class PlayColumns(NamedTuple):
    """The column indices of a table of plays."""

    fields: Mapping[str, int]  # the keys are those of `SONG_COLUMNS`
    timestamp: int
    unix_time: int | None = None  # more precise than `timestamp`, unless a spreadsheet rounded it
    time_of_day: int | None = None  # if present, `timestamp` has only the date
    is_end_time: bool = False


class SongTable:
    """The table in `text`. It is a playlist unless `find_play_columns` says otherwise."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.header: list[str] = []
        self._delimiter: str | None = None
        self._header_line = 0
        if found := (
            find_header(text, SONG_COLUMNS, ("artist", "title"))
            or find_header(text, SONG_COLUMNS, ("location",))
        ):
            self._delimiter, self._header_line, self.header = found
        else:
            self._find_unknown_header()
        sample: list[list[str]] = []
        with suppress(BadInputError):  # `text` may be a prefix that ends inside a quoted cell.
            for _, cells in islice(self._iter_data_rows(), _SAMPLE_ROWS):
                sample.append(cells)
        self._sample = sample
        self._width = len(self.header) or max(map(len, sample), default=0)
        self._headings = [*map(normalize_heading, self.header)] or [""] * self._width
        self.fields = find_column_indices(self.header, SONG_COLUMNS)
        if "title" in self.fields and self._has_track_numbers(self.fields["title"]):
            header = [*self.header]
            header[self.fields["title"]] = ""
            self.fields = find_column_indices(header, SONG_COLUMNS)

    def iter_rows(self) -> Iterator[Row]:
        """Yield the rows below the header, except a last row of totals."""
        previous_row = None
        for row in self._iter_data_rows():
            if previous_row:
                yield previous_row
            previous_row = row
        if previous_row and not self._is_total_row(previous_row[1]):
            yield previous_row

    def find_play_columns(self) -> PlayColumns | None:
        """Return the columns of a table of plays, or None if the rows have no time of play.

        Raises `BadInputError` if the rows have times, but the columns cannot be identified.
        """
        if not self.header:
            return self._find_headerless_columns()
        if self._is_exportify():
            return None
        candidates = [
            index
            for index, heading in enumerate(self._headings)
            if not _OTHER_TIME_HEADING.search(heading)
        ]
        time_indices = [index for index in candidates if self._has_timestamps(index)]
        named_indices = sorted(filter(self._has_time_heading, time_indices), key=self._rank_column)
        if named_indices:
            first, *others = named_indices
            is_end_time = self._is_end_column(first)
            columns = PlayColumns(self.fields, first, is_end_time=is_end_time)
            if others and _UNIX_HEADING.search(self._headings[first]):
                columns = columns._replace(timestamp=others[0], unix_time=first)
        elif time_indices:
            raise self._build_error(time_indices, "may be the time of play")
        elif split_columns := self._find_date_and_time_columns(candidates):
            columns = split_columns
        else:
            return None
        if not ({"artist", "title"} <= self.fields.keys() or "location" in self.fields):
            raise self._build_error([columns.timestamp], "has a time of play in each row")
        return columns

    def _find_unknown_header(self) -> None:
        """Take the first row with several cells as the header, unless it looks like a play."""
        with suppress(BadInputError):
            for line_number, cells in islice(parse_rows(self._text), MAX_HEADER_ROWS):
                if any(cells[1:]):
                    # The row of the song that was playing during a Last.fm export has no date.
                    is_undated_play = len(cells) == 4 and not cells[3]
                    if not (is_undated_play or any(map(is_timestamp, cells))):
                        self.header = cells
                        self._header_line = line_number
                    return
                self._header_line = line_number  # a title row

    def _iter_data_rows(self) -> Iterator[Row]:
        header = self.header
        header_line = self._header_line
        rows = parse_rows(self._text, self._delimiter)
        return (row for row in rows if row[0] > header_line and row[1] != header)

    def _get_values(self, index: int) -> list[str]:
        return [cells[index] for cells in self._sample if index < len(cells) and cells[index]]

    def _has_track_numbers(self, index: int) -> bool:
        values = self._get_values(index)
        number_count = sum(bool(_TRACK_NUMBER.fullmatch(value)) for value in values)
        return self._headings[index] == "track" and 2 * number_count > len(values)

    def _is_total_row(self, cells: list[str]) -> bool:
        """Return whether `cells` have a label such as "Total", and only numbers as names."""
        if not any(map(_TOTAL_LABEL.fullmatch, cells)):
            return False
        indices = [self.fields.get(field) for field in ("artist", "title", "location")]
        names = [cells[index] for index in indices if index is not None and index < len(cells)]
        if not self.header:
            names = cells[:3]
        other_names = [name for name in names if name and not name[0].isdigit()]
        return len(other_names) <= 1 and all(map(_TOTAL_LABEL.fullmatch, other_names))

    def _is_exportify(self) -> bool:
        """Exportify translates its headings, so "Added At" cannot be recognized by name."""
        return self._width > 12 and any(
            len(cells) > 2 and cells[0].startswith("spotify:") and cells[2].startswith("spotify:")
            for cells in self._sample
        )

    def _has_time_heading(self, index: int) -> bool:
        heading = self._headings[index]
        return bool(_TIME_HEADING.search(heading) or _PLAY_HEADING.search(heading))

    def _is_end_column(self, index: int) -> bool:
        heading = self._headings[index]
        is_spotify = heading == "ts" and "msplayed" in self._headings
        return is_spotify or bool(_END_HEADING.search(heading))

    def _rank_column(self, index: int) -> tuple[bool, ...]:
        """Return a sort key that puts the best time column first."""
        heading = self._headings[index]
        return (
            "offline" in heading,
            self._is_end_column(index),
            not _UNIX_HEADING.search(heading),
            "utc" not in heading,
            not _PLAY_HEADING.search(heading),
        )

    def _has_timestamps(self, index: int) -> bool:
        heading = self._headings[index]
        values = self._get_values(index)
        if _NUMBER_HEADING.search(heading):
            values = [value for value in values if ":" in value]
        timestamps = list(
            filter(has_date_and_time if self._has_time_heading(index) else is_timestamp, values)
        )
        if _UNIX_HEADING.search(heading):
            return bool(timestamps) or any(map(str.isdecimal, values))
        # A spreadsheet or a database writes a release date as midnight.
        if not _PLAY_HEADING.search(heading) and all(map(_MIDNIGHT.search, timestamps)):
            return False
        if self._has_time_heading(index):
            return bool(timestamps)
        # Without a heading as evidence, a number must be a plausible Unix time.
        timestamp_count = sum(
            ":" in value or (value.isdecimal() and 1e9 < to_unix_seconds(int(value)) < time.time())
            for value in timestamps
        )
        return 2 * timestamp_count >= len(self._sample)

    def _find_headerless_columns(self) -> PlayColumns | None:
        """Recognize the layouts of the exporters lastfm-to-csv and lastexport."""
        if any(map(is_timestamp, self._get_values(3))):
            return PlayColumns({"artist": 0, "album": 1, "title": 2}, 3)
        time_indices = list(filter(self._has_timestamps, range(self._width)))
        if time_indices == [0] and self._width == 7 and "\t" in self._text:
            return PlayColumns({"title": 1, "artist": 2, "album": 3}, 0)
        if time_indices:
            raise self._build_error(time_indices, "has a time of play in each row")
        return None

    def _find_date_and_time_columns(self, candidates: Sequence[int]) -> PlayColumns | None:
        """Find a date and a time of day, as opposed to a release date and a duration."""
        named_indices = sorted(filter(self._has_time_heading, candidates), key=self._rank_column)
        date_index = next(
            (index for index in named_indices if any(map(is_date, self._get_values(index)))), None
        )
        if date_index is None:
            for index in named_indices:
                is_start = _START_HEADING.fullmatch(self._headings[index])
                if is_start and any(map(_TIME_OF_DAY.fullmatch, self._get_values(index))):
                    raise BadInputError(
                        f"column {self._describe_column(index)} has the time of each play,"
                        " but no column has its date"
                    )
            return None
        is_play_date = bool(_PLAY_HEADING.search(self._headings[date_index]))
        for index in named_indices:
            values = self._get_values(index)
            times = [match for value in values if (match := _TIME_OF_DAY.fullmatch(value))]
            if 2 * len(times) <= len(values) or _NUMBER_HEADING.search(self._headings[index]):
                continue
            if is_play_date or self._is_time_of_day(date_index, index, times):
                fields = {field: each for field, each in self.fields.items() if each != index}
                return PlayColumns(fields, date_index, time_of_day=index)
        if is_play_date:
            raise BadInputError(
                f"column {self._describe_column(date_index)} has the date of each play,"
                " but no column has its time of day"
            )
        return None

    def _is_time_of_day(self, date_index: int, index: int, times: list[re.Match[str]]) -> bool:
        """Return whether `times`, the values of column `index`, are not durations."""
        dates = self._get_values(date_index)
        years = [int(year[0]) for date in dates if (year := _YEAR.search(date))]
        if any(1970 != year < _FIRST_SCROBBLE_YEAR for year in years):
            return False
        hours = [int(match[1]) for match in times]
        if self.fields.get("seconds") != index or "milliseconds" in self.fields:
            return True  # The heading is not that of a duration, or another column has it.
        if any(match[4] for match in times) or median(hours) >= _MAX_TYPICAL_MINUTES:
            return True
        # A spreadsheet converts the duration "3:45" to "03:45:00", but not to "03:45:12".
        if median(hours) >= 1 and any(int(match[3] or 0) for match in times):
            return True
        minutes = [60 * int(match[1]) + int(match[2]) for match in times]
        gaps = [
            later - earlier
            for (date, earlier), (next_date, later) in pairwise(zip(dates, minutes, strict=False))
            if date == next_date
        ]
        is_sorted = bool(gaps) and (min(gaps) >= 0 or max(gaps) <= 0)
        if is_sorted and 1 <= median(map(abs, gaps)) <= _MAX_TYPICAL_MINUTES:
            return True
        is_padded = all(len(match[1]) == 2 for match in times) and median(hours) >= 1
        is_one_period = len(set(years)) <= 1 and (is_sorted or not gaps)
        if is_padded and is_one_period:
            raise BadInputError(
                f"column {self._describe_column(index)} may be a time of day or a duration;"
                ' rename it to "Time Played" or "Duration"'
            )
        return False

    def _describe_column(self, index: int) -> str:
        return repr(self.header[index][:40]) if self._headings[index] else str(index + 1)

    def _build_error(self, time_indices: Sequence[int], finding: str) -> BadInputError:
        known_indices = {*self.fields.values(), *filter(self._has_time_heading, time_indices)}
        unknown_columns = [
            self._describe_column(index)
            for index in range(self._width)
            if index not in known_indices
        ]
        listed = ", ".join(unknown_columns[:_MAX_LISTED_COLUMNS])
        if len(unknown_columns) > _MAX_LISTED_COLUMNS:
            listed += f" and {len(unknown_columns) - _MAX_LISTED_COLUMNS} more"
        problem = f"these columns are not recognized: {listed}"
        if not unknown_columns:
            problem = "the artist or the title is missing"
        return BadInputError(
            f"column {self._describe_column(time_indices[0])} {finding}, but {problem}."
            ' A history needs the headings "Artist", "Title" and "Played At";'
            ' in a playlist, name the time column "Date Added"'
        )
