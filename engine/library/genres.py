"""The genre taxonomy, and the resolution of genre tags to it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from engine.errors import BadInputError
from engine.parsing.files import prefix_errors
from engine.parsing.normalization import normalize_text, strip_punctuation
from engine.parsing.tables import read_table, split_list

GENRE_TABLE_NAME = "genres.tsv"
_COLUMNS = {
    "genre": ("genre", "name"),
    "parents": ("parents", "parent"),
    "neighbours": ("neighbours", "neighbors"),
    "aliases": ("aliases", "alias"),
    "energy": ("energy",),
}
_VALUE_SEPARATORS = re.compile("[;,/|]")
_ID3V1_NUMBER = re.compile(r"\(?(\d{1,3})\)?")
_MAX_PHRASE_WORDS = 4
_MAX_TAG_LENGTH = 400
# Words that do not identify a genre.
_STOP_WORDS = frozenset(
    ("and", "general", "genre", "misc", "music", "none", "other", "the", "unknown", "various")
)


class Genre(NamedTuple):
    name: str
    parents: list[str]
    neighbours: list[str]
    energy: int  # from 1 (calm) to 5 (energetic); 0 if unknown


class GenreTaxonomy:
    """Merges the tables at `paths`. A later row replaces an earlier one for the same genre."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.genres: list[Genre] = []
        self._indices: dict[str, int] = {}  # by the key of a name or an alias
        for path in paths:
            with prefix_errors(path):
                self._add_table(path)

    def find_genre(self, name: str) -> int | None:
        """Return the index in `genres` of the genre with this name, alias or ID3v1 number."""
        if number := _ID3V1_NUMBER.fullmatch(name.strip()):
            from mutagen.id3 import TCON  # slow to import, and rarely needed

            name = TCON.GENRES[int(number[1])] if int(number[1]) < len(TCON.GENRES) else ""
        return self._indices.get(compute_genre_key(name))

    def resolve_tag(self, tag: str) -> list[int | str]:
        """Return the genre index for every value of `tag`.

        An unknown value yields the known phrases in it or, if it has none, its words.
        """
        resolved: list[int | str] = []
        for value in tag[:_MAX_TAG_LENGTH].split(";"):
            if (index := self.find_genre(value)) is not None:
                resolved.append(index)
                continue
            for part in _VALUE_SEPARATORS.split(value):
                index = self.find_genre(part)
                resolved += self._resolve_words(part) if index is None else [index]
        return list(dict.fromkeys(resolved))

    def _resolve_words(self, value: str) -> Sequence[int | str]:
        words = re.findall(r"[\w&]+", normalize_text(value))
        return list(self._match_phrases(words)) or [
            word for word in words if word not in _STOP_WORDS and not word.isdigit()
        ]

    def _match_phrases(self, words: list[str]) -> Iterator[int]:
        """Yield the longest known phrases, from the end, where English puts the head noun."""
        stop = len(words)
        while stop > 0:
            for start in range(max(stop - _MAX_PHRASE_WORDS, 0), stop):
                index = self._indices.get(compute_genre_key(" ".join(words[start:stop])))
                if index is not None:
                    yield index
                    break
            stop = start

    def _add_table(self, path: Path) -> None:
        references = []
        for line, row in read_table(path, _COLUMNS, required=("genre",)):
            if row["energy"] not in ("", *"12345"):
                raise BadInputError(f"line {line} has energy {row['energy']!r}, expected 1 to 5")
            genre = Genre(
                row["genre"],
                split_list(row["parents"]),
                split_list(row["neighbours"]),
                int(row["energy"] or 0),
            )
            key = compute_genre_key(genre.name)
            index = self._indices.get(key)
            if index is None or compute_genre_key(self.genres[index].name) != key:
                index = len(self.genres)
                self.genres.append(genre)
            self.genres[index] = genre
            for name in (genre.name, *split_list(row["aliases"])):
                self._indices[compute_genre_key(name)] = index
            references += [(line, name) for name in (*genre.parents, *genre.neighbours)]
        for line, name in references:
            if compute_genre_key(name) not in self._indices:
                raise BadInputError(f"line {line} refers to the unknown genre {name!r}")


@lru_cache(maxsize=8192)
def compute_genre_key(name: str) -> str:
    return strip_punctuation(normalize_text(name))


def compute_tag_keys(tag: str) -> set[str]:
    """Return the keys of a genre tag and of each value in it. A genre's name may contain "/"."""
    return set(map(compute_genre_key, (tag, *tag.split(";"), *_VALUE_SEPARATORS.split(tag))))
