"""Parsing of the timestamps that exporters and spreadsheets write. The default zone is UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache

from engine.errors import BadInputError

# How many rows the readers pass to `detect_day_first`.
DATE_ORDER_SAMPLE_ROWS = 20_000
# Services that lost a play's time date it in early 1970. No earlier timestamp than this is valid.
MIN_TIMESTAMP = 1e8
_NUMBER = re.compile(r"-?\d{1,13}(?:[.,]\d+)?")
_DATE_TIME = re.compile(
    r"(.{5,40}?)(?:T|,?\s+(?:at\s+)?)(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?"
    r"\s*(?:([ap])\.?m\.?)?\s*(?:Z|UTC|GMT)?(?:([+-])(\d\d):?(\d\d)?)?",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"(\d\d?) *([/. -]) *(\d\d?)[/. -]+\d\d")
_DATE = re.compile(
    r"(?:[^\W\d]+\W+)?(?:\d{1,4}\D{1,3}\d\d?\D{1,3}|\d\d?\W*\D{3,16}|\D{3,12}\d\d?\D{1,4})"
    r"\d{1,4}\D{0,3}|(?:19|20)\d{6}|[345]\d{4}"  # The last is a spreadsheet serial date.
)
_OTHER_DATE_TIME = re.compile(r"\d\d?:\d\d.*\d{4}|20\d{6}[T _-]?\d{4}")  # time first, or compact
_WEEKDAY_FIRST_DATE = re.compile(r"\w{3} \w{3} +\d\d?")  # as in "Tue Mar 5 18:04:00 2024"
_FORMATTED_UNIX_TIME = re.compile(r"(\d{10,13}|\d(?:[,.'’\s]\d{3}){3,4})(?:[.,]00?)?")
_ROUNDED_UNIX_TIME = re.compile(r"1[.,]\d+E\+(?:0?9|12)", re.IGNORECASE)
# In seconds this is the year 5138, so a greater number is in milliseconds.
_MILLISECONDS_THRESHOLD = 1e11
# The spreadsheet serial date of 1970-01-01. A serial date counts days; its fraction is the time.
_UNIX_EPOCH_SERIAL_DATE = 25_569
_FIRST_PLAY_SERIAL_DATE = 36_526  # 2000-01-01


def is_timestamp(cell: str) -> bool:
    """Return whether `cell` resembles a timestamp.

    This accepts some values that `parse_timestamp` rejects, so that a history with invalid dates
    causes an error instead of being imported as a playlist.
    """
    match_date_time = _DATE_TIME.match if ":" in cell else _DATE_TIME.fullmatch
    if match := match_date_time(cell):
        return is_date(match[1]) or bool(_WEEKDAY_FIRST_DATE.fullmatch(match[1]))
    if _NUMBER.fullmatch(cell):
        number = float(cell.replace(",", "."))
        is_serial_date = _FIRST_PLAY_SERIAL_DATE < number < 100_000 and not number.is_integer()
        return number >= MIN_TIMESTAMP or is_serial_date
    return bool(_FORMATTED_UNIX_TIME.fullmatch(cell) or _ROUNDED_UNIX_TIME.fullmatch(cell))


def has_date_and_time(cell: str) -> bool:
    """A weaker test than `is_timestamp`, for a cell whose heading says that it is a time."""
    return is_timestamp(cell) or bool(_DATE_TIME.match(cell) or _OTHER_DATE_TIME.match(cell))


def is_date(cell: str) -> bool:
    """Return whether `cell` resembles a date with a day, a month and a year, but no time."""
    return bool(_DATE.fullmatch(cell))


def parse_unix_time(cell: str) -> float | None:
    """Return the seconds in a Unix time that may have group separators, or else None."""
    if cell.isdecimal() and len(cell) <= 13:
        return to_unix_seconds(float(cell))
    if match := _FORMATTED_UNIX_TIME.fullmatch(cell):
        return to_unix_seconds(float(re.sub(r"\D", "", match[1])))
    return None


def to_unix_seconds(timestamp: float) -> float:
    """Convert a Unix `timestamp` in seconds or milliseconds to seconds."""
    return timestamp / 1000 if timestamp > _MILLISECONDS_THRESHOLD else timestamp


def detect_day_first(cells: Iterable[str]) -> bool | None:
    """Return whether dates such as 05/03/2024 in `cells` start with the day; None if ambiguous."""
    for cell in cells:
        if date := _NUMERIC_DATE.match(cell):
            if date[2] == "." or int(date[1]) > 12:
                return True
            if int(date[3]) > 12:
                return False
    return None


def parse_timestamp(cell: str, line_number: int, day_first: bool | None) -> float:
    """Return `cell` as Unix seconds, or 0 if it is empty."""
    if ":" not in cell and (unix_time := parse_unix_time(cell)) is not None:
        return unix_time
    if match := _DATE_TIME.fullmatch(cell):
        day, hours, minutes, seconds, meridiem, sign, zone_hours, zone_minutes = match.groups("")
        if day_first is None and (date := _NUMERIC_DATE.match(day)) and date[1] != date[3]:
            raise BadInputError(
                f"line {line_number}: {cell!r} may have its day or its month first;"
                " write the dates as YYYY-MM-DD"
            )
        hour = int(hours) % 12 + 12 * (meridiem.lower() == "p") if meridiem else int(hours)
        midnight = _parse_date(day, bool(day_first))
        if midnight is not None and hour < 24 and int(minutes) < 60:
            offset_minutes = (
                int(sign + zone_hours) * 60 + int(sign + (zone_minutes or "0")) if sign else 0
            )
            return midnight + (hour * 60 + int(minutes) - offset_minutes) * 60 + float(seconds or 0)
    elif not cell or _NUMBER.fullmatch(cell):
        number = float(cell.replace(",", ".") or 0)
        if not _UNIX_EPOCH_SERIAL_DATE < number < 100_000:
            return to_unix_seconds(number)
        return round((number - _UNIX_EPOCH_SERIAL_DATE) * 86400)
    raise BadInputError(
        f"line {line_number}: {cell[:40]!r} is not a date and time in a supported format;"
        " write it as YYYY-MM-DD HH:MM"
    )


@lru_cache(maxsize=1024)
def _parse_date(text: str, day_first: bool) -> float | None:
    """Return midnight UTC of the date in `text`, or None if it is invalid or incomplete."""
    from dateutil.parser import parse

    if len(text) == 5:
        return (int(text) - _UNIX_EPOCH_SERIAL_DATE) * 86400 if text.isdecimal() else None
    day_first = day_first and not text[:4].isdigit()
    try:
        # The results differ if `text` omits a field, because each takes it from its own default.
        first, second = (
            parse(text, default=default, dayfirst=day_first, ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
    except ValueError, ArithmeticError:
        return None
    return first.replace(tzinfo=UTC).timestamp() if first == second else None
