"""Conversion between paths and URIs.

A URI is ASCII, so it can be stored and printed whatever bytes the path contains. The URI of a cue
sheet's track is its file's URI plus a temporal media fragment, `#t=START,END`. A "#" in a path is
percent-encoded, so the two cannot be confused.
"""

import binascii
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

# A placeholder's URI is this scheme, a song key and, optionally, a newline and a location.
PLACEHOLDER_SCHEME = "placeholder:"

_FILE_SCHEME = re.compile(r"file:(?://localhost(?=/)|//(?=/|[a-z]:))?", re.IGNORECASE)
_ANY_SCHEME = re.compile(r"[a-z][a-z0-9+.-]+:(?!\s)", re.IGNORECASE)
_TIME_FRAGMENT = re.compile(r"#t=([0-9]{1,9}(?:\.[0-9]+)?)(?:,([0-9]{1,9}(?:\.[0-9]+)?))?\Z")
_PERCENT_ENCODED = re.compile(r"(?:[\w./:~-]++|%[0-9A-F]{2})*+", re.ASCII)
_QUOTED_BYTES = [quote_from_bytes(bytes([byte])) for byte in range(256)]


class TimeRange(NamedTuple):
    """A part of an audio file, in seconds from its start."""

    start: float
    end: float | None = None  # None is the end of the file


def format_seconds(seconds: float) -> str:
    """Return `seconds` with at most three decimals and no trailing zeros."""
    return f"{seconds:.3f}".rstrip("0").rstrip(".")


def add_time_range(uri: str, time_range: TimeRange | None) -> str:
    """Return the URI of `time_range` within the file at `uri`, or `uri` if it is None."""
    if time_range is None:
        return uri
    return f"{uri}#t=" + ",".join(format_seconds(each) for each in time_range if each is not None)


def split_time_range(uri: str) -> tuple[str, TimeRange | None]:
    """Return the URI of the whole file, and the range that `uri` names within it, if any."""
    fragment = _TIME_FRAGMENT.search(uri) if "#t=" in uri else None
    if not fragment:
        return uri, None
    end = float(fragment[2]) if fragment[2] else None
    return uri[: fragment.start()], TimeRange(float(fragment[1]), end)


def path_to_uri(path: str | bytes | Path) -> str:
    """Return the `file:` URI of an absolute path."""
    return "file://" + _quote_path(os.fsencode(path))


def uri_to_path(uri: str) -> Path | None:
    """Return the path of a `file:` URI, without its time range, or None for any other URI."""
    uri = split_time_range(uri)[0]
    scheme = _FILE_SCHEME.match(uri)
    return Path(os.fsdecode(unquote_to_bytes(uri[scheme.end() :]))) if scheme else None


def mpd_path_to_uri(path: str) -> str:
    """Return the `mpd:` URI of a path in MPD's music directory, which may end in a time range."""
    path, time_range = split_time_range(path)
    return add_time_range("mpd:" + _quote_path(path.encode()), time_range)


def get_location(uri: str) -> str:
    """Return the location embedded in a placeholder's URI ("" if none), or any other URI as is."""
    return uri.partition("\n")[2] if uri.startswith(PLACEHOLDER_SCHEME) else uri


def display_path(path: str | bytes | Path) -> str:
    """Return `path` as text to display or compare.

    Components that are not UTF-8 are decoded as Windows-1252, since most come from Windows.
    """
    encoded = path.encode(errors="surrogateescape") if isinstance(path, str) else os.fsencode(path)
    try:
        return encoded.decode()
    except UnicodeDecodeError:
        if b"/" in encoded:
            return "/".join(map(display_path, encoded.split(b"/")))
        return encoded.decode("cp1252", "replace")


def to_filesystem_encoding(text: str) -> str:
    """Return the path whose bytes are `text` in UTF-8. In a UTF-8 locale, that is `text`."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def list_path_variants(location: str) -> list[str]:
    """Return the paths that `location` may denote, most likely first, or [] if it is no file."""
    location = to_filesystem_encoding(split_time_range(location)[0])
    if scheme := _FILE_SCHEME.match(location):
        raw_path = location[scheme.end() :]
        paths = [_unquote_path(raw_path), raw_path]  # Some programs do not percent-encode URIs.
    elif location.startswith("mpd:"):
        paths = [_unquote_path(location[4:]), location[4:]]
    elif not location or "\0" in location or is_remote(location):
        return []
    else:
        paths = [location, _unquote_path(location)]
    variants = [variant for path in paths for variant in (path, path.replace("\\", "/"))]
    return [path for path in dict.fromkeys(variants) if "\0" not in path]


def is_remote(location: str) -> bool:
    """Whether `location` is a stream or service URI, rather than a file name with a colon."""
    scheme = _ANY_SCHEME.match(location)
    if not scheme or _FILE_SCHEME.match(location):
        return False
    return location.startswith("//", scheme.end()) or "." not in location[-5:]


def unquote_bytes(text: str) -> bytes:
    """Return the same as `unquote_to_bytes`, several times faster if `text` is well-formed."""
    if _PERCENT_ENCODED.fullmatch(text):
        return binascii.a2b_qp(text.replace("%", "="))  # Quoted-printable differs only in that.
    return unquote_to_bytes(text)


def unquote_text(text: str) -> str:
    return unquote_bytes(text).decode(errors="replace")


def _quote_path(path: bytes) -> str:
    return path.decode("latin-1").translate(_QUOTED_BYTES)


def _unquote_path(text: str) -> str:
    return os.fsdecode(unquote_to_bytes(os.fsencode(text))) if "%" in text else text
