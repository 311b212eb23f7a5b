"""Parsing a track's credit into artists. Only the library can show whether "A & B" is two."""

from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from engine.library.name_keys import (
    ARTIST_SEPARATOR,
    compute_artist_key,
    find_featured_artists,
    split_credit,
)
from engine.library.track import TAG_VALUE_SEPARATOR, Tags

_MAX_SPAN_PARTS = 4  # as in "Crosby, Stills, Nash & Young"


class CreditedName(NamedTuple):
    """One value of the artist tag, or the text after one "feat."."""

    key: str
    is_featured: bool
    spans: tuple[tuple[str, ...], ...]  # `spans[i][n]` is the key of the parts from i to i + n

    @property
    def part_keys(self) -> list[str]:
        return [keys[0] for keys in self.spans]

    def split_into_artists(self, known_keys: Container[str]) -> list[str]:
        """Return the parts' keys, joining adjacent parts that form another known artist."""
        artist_keys = []
        index = 0
        while index < len(self.spans):
            keys = self.spans[index]
            lengths = (n for n, key in enumerate(keys) if key != self.key and key in known_keys)
            length = max(lengths, default=0)
            artist_keys.append(keys[length])
            index += length + 1
        return artist_keys


class Credit(NamedTuple):
    names: tuple[CreditedName, ...]  # the lead artist first
    mbids: dict[str, str]  # by artist key
    is_compound: bool  # it may name more than one artist

    def iterate_possible_keys(self) -> Iterator[str]:
        for name in self.names:
            yield name.key
            for keys in name.spans:
                yield from keys


def parse_credit(artist: str, title: str, artist_mbids: str) -> Credit:
    return _parse_credit(artist, find_featured_artists(title), artist_mbids)


def list_mentions(tags: Tags) -> list[tuple[str, str, bool]]:
    """Return `(artist_key, mbid, is_compound)` for the names whose identity needs resolving."""
    credit = parse_credit(tags.artist, tags.title, tags.artist_mbids)
    is_compound = credit.is_compound
    if not (is_compound or tags.artist_mbids or tags.album_artist_mbids):
        return []
    mbids = dict.fromkeys(credit.iterate_possible_keys() if is_compound else (), "")
    mbids |= _parse_credit(tags.album_artist, (), tags.album_artist_mbids).mbids | credit.mbids
    return [(key, mbid, is_compound) for key, mbid in mbids.items()]


def select_artists(
    credit: Credit, album_keys: Container[str], library_keys: Container[str]
) -> list[str]:
    """Return the key of each artist in `credit`.

    `album_keys` are the artists of the track's album, and `library_keys` all lead artists.
    """
    artist_keys = []
    for name in credit.names:
        parts = name.split_into_artists(library_keys)
        album_parts = name.split_into_artists(album_keys)
        if any(key in credit.mbids for key in name.part_keys):
            artist_keys += name.part_keys
        elif any(key in album_keys for key in album_parts):
            artist_keys += album_parts
        elif name.key in credit.mbids or (name.is_featured and name.key in library_keys):
            artist_keys.append(name.key)
        elif name.is_featured or all(key in library_keys for key in parts):
            artist_keys += parts
        else:
            artist_keys.append(name.key)
    return artist_keys


@lru_cache(maxsize=16384)
def _parse_credit(artist: str, title_guests: tuple[str, ...], artist_mbids: str) -> Credit:
    tag_names = [_parse_name(text, is_featured) for text, is_featured in split_credit(artist)]
    all_names = [*tag_names, *(_parse_name(text, True) for text in title_guests)]
    names = tuple({name.key: name for name in all_names if name.key}.values())
    is_compound = len(names) > 1 or any(name.is_featured or len(name.spans) > 1 for name in names)
    mbids = _assign_mbids(tag_names, names, artist_mbids) if artist_mbids and names else {}
    return Credit(names, mbids, is_compound)


def _assign_mbids(
    tag_names: Sequence[CreditedName], names: Sequence[CreditedName], artist_mbids: str
) -> dict[str, str]:
    """Pair ids with artist keys by position. `names` is `tag_names` plus the title's guests."""
    mbids = artist_mbids.split(TAG_VALUE_SEPARATOR)
    for candidates in (tag_names, names):
        whole_keys = [name.key for name in candidates]
        for keys in (whole_keys, [key for name in candidates for key in name.part_keys]):
            if len(keys) == len(mbids):
                return dict(zip(keys, mbids, strict=True))
    is_first_mbid_lead = len(mbids) == 1 or len(names[0].spans) == 1
    return {names[0].key: mbids[0]} if is_first_mbid_lead else {}


def _parse_name(text: str, is_featured: bool) -> CreditedName:
    separators = list(ARTIST_SEPARATOR.finditer(text))
    starts = [0, *(separator.end() for separator in separators)]
    ends = [*(separator.start() for separator in separators), len(text)]
    bounds = [
        (start, end)
        for start, end in zip(starts, ends, strict=True)
        if compute_artist_key(text[start:end]) not in ("", "the")  # as in "Elms, The"
    ]
    key = compute_artist_key(text)
    spans = tuple(
        tuple(compute_artist_key(text[start:end]) for _, end in bounds[index:][:_MAX_SPAN_PARTS])
        for index, (start, _) in enumerate(bounds)
    )
    return CreditedName(key, is_featured, spans if len(spans) > 1 else ((key,),))
