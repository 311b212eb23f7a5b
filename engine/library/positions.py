"""Inferring a track's disc and number from its album name and path, where its tags omit them."""

import re
from functools import lru_cache

from msgspec.structs import replace

from engine.library.name_keys import compute_title_key, parse_album_disc, parse_directory_disc
from engine.library.track import Tags
from engine.parsing.uris import unquote_text

_DISC_AND_NUMBER = re.compile(
    r"(?:^|\s-\s)(?:(?:cd|dis[ck]|d)\s?(\d{1,2})[\s._t-]+|(\d{1,2})[-._]|(\d)(?=\d\d))"
    r"(\d{1,3})(?!\d)",
    re.ASCII | re.IGNORECASE,
)
_NUMBER_AND_TITLE = re.compile(r"(\d{1,3})[\s._)-]+(.+)\.\w+", re.ASCII)


def infer_position(uri: str, tags: Tags) -> Tags:
    """Return `tags` with the disc and number that the album name or `uri` shows.

    A disc tag of 1 is overridden, because rippers write it for each disc of a set.
    """
    if not tags.album:
        return tags
    directory_uri, _, name = uri.rpartition("/") if uri.startswith(("file:", "mpd:")) else ("",) * 3
    disc = None if tags.disc == 1 else tags.disc
    disc = disc or parse_album_disc(tags.album) or _parse_directory_uri(directory_uri)
    number = tags.number
    if name and not (disc and number):
        # The pattern is ASCII, and unquoting is slow.
        if (match := _DISC_AND_NUMBER.search(name.replace("%20", " "))) and number == int(match[4]):
            disc = int(match[1] or match[2] or match[3]) or None
        elif not number:
            name_disc, number = _parse_file_name(unquote_text(name), tags.title)
            disc = disc or name_disc
    disc = disc or tags.disc
    is_unchanged = (disc, number) == (tags.disc, tags.number)
    return tags if is_unchanged else replace(tags, disc=disc, number=number)


@lru_cache(maxsize=1024)
def _parse_directory_uri(directory_uri: str) -> int | None:
    return parse_directory_disc(unquote_text(directory_uri.rpartition("/")[2]))


def _parse_file_name(name: str, title: str) -> tuple[int | None, int | None]:
    """Return the disc and number in `name`, if `title` is all that follows them."""
    disc = None
    if match := _DISC_AND_NUMBER.match(name):
        disc = int(match[1] or match[2] or match[3]) or None
        name = name[match.start(4) :]
    match = _NUMBER_AND_TITLE.fullmatch(name)
    if match and compute_title_key(match[2]) == compute_title_key(title):
        return disc, int(match[1]) or None
    return None, None
