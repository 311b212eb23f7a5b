"""Finds the library's directories by path or by name.

The paths are searched as one string, because a loop over 10,000 would slow every cold start.
"""

import re
import sqlite3
import string
import unicodedata
from binascii import a2b_qp
from collections.abc import Iterable

from engine.parsing.uris import display_path
from engine.recommend.pipeline import repository

_PUNCTUATION = (string.punctuation.replace("/", "") + string.whitespace).encode()
_SCHEME = re.compile("\0(?:file:/*|mpd:)")


class DirectoryIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        # Each path and then its id, with a NUL before both.
        rows = repository.read_directory_uris(connection)
        text = "".join([f"\0{uri}/\0{directory_id}" for directory_id, uri in rows])
        # Quoted-printable is percent-encoding with another escape character, and has a C decoder.
        text = _SCHEME.sub("\0/", text).replace("=", "%3D").replace("%00", "").replace("%", "=")
        text = _normalize_path(a2b_qp(text.encode()).decode(errors="replace"))
        self._paths = text
        # The names above a library root say nothing about the music.
        for path in repository.read_library_roots(connection):
            root = _normalize_path(display_path(path))
            text = text.replace(f"\0{root}/", f"\0/{root.rpartition('/')[2]}/")
        self._names = text.encode().translate(None, _PUNCTUATION).decode()

    def find_by_path(self, paths: Iterable[str]) -> list[int]:
        """Return the directory ids at or below `paths`. A relative path matches anywhere."""
        patterns = [
            re.escape("\0" * path.startswith("/") + f"/{_normalize_path(path).strip('/')}/")
            for path in paths
            if path.strip("/")
        ]
        return _find_ids("|".join(patterns), self._paths) if patterns else []

    def find_by_name(self, name: re.Pattern[str]) -> list[int]:
        """Return the ids at or below directories whose whole name matches, without punctuation."""
        return _find_ids(f"/(?:{name.pattern})/", self._names)


def _normalize_path(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


def _find_ids(pattern: str, text: str) -> list[int]:
    return list(map(int, re.findall(f"(?:{pattern})[^\0]*\0(\\d+)", text)))
