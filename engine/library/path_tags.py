"""Inferring the tags of an untagged file from its path."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from engine.library.name_keys import DISC_DIRECTORY_PATTERN, parse_directory_disc
from engine.library.track import Tags

_DASH = re.compile(r"\s[-–—]\s")
# "99 Balloons" keeps its number; "07 Balloons", "12 - Balloons" and "2-12 Balloons" do not.
_NUMBERED = re.compile(
    r"(?:(?P<disc>\d)[-.])?(?P<number>[0-2]\d(?=\s)|\d{1,3}(?=\s-\s|[.)]\s|-\D)|0\d(?!\d))"
    r"[\s.)-]+(?P<rest>\S.*)",
    re.ASCII,
)
_VINYL = re.compile(r"([A-Z])[\s.-]?(\d{0,2})", re.ASCII | re.IGNORECASE)
_VINYL_NAME = re.compile(r"([A-H]\d{1,2})[\s.-]+(\S.*)", re.ASCII)
_ONLY_NUMBER = re.compile(r"(?:track\s?)?(\d{1,3})", re.ASCII | re.IGNORECASE)
_YEAR = re.compile(r"^[(\[]?((?:19|20)\d\d)(?:[)\]]\s|\s-\s)|\s[(\[]((?:19|20)\d\d)[)\]]$")
_GENERIC_DIRECTORY = re.compile(
    r"(?:my |itunes |new )?(?:musi[ck]|musique|m[uú]sica|музыка|audio|sounds?|songs|tracks|albums"
    r"|artists|downloads?|media|library|files|data|folder|misc|unsorted|mp3s?|flac|ogg)|[a-z]:|",
    re.IGNORECASE,
)


def is_generic_directory(name: str) -> bool:
    """Whether the directory `name` identifies no artist or album, such as "Music"."""
    return bool(_GENERIC_DIRECTORY.fullmatch(name))


def parse_vinyl_number(text: str) -> int | None:
    """Convert a vinyl position to a number that sorts by side: A1 is 101 and B2 is 202."""
    regex_match = _VINYL.fullmatch(text)
    return (
        (ord(regex_match[1].upper()) - 64) * 100 + int(regex_match[2] or 0) if regex_match else None
    )


def parse_path_tags(parts: Sequence[str]) -> Tags:
    """Parse `Artist/Album/CD 1/01 - Title.ext`, `Artist - Title.ext` and the like.

    `parts` are the path components below the music directory.
    """
    *directories, name = parts
    name = name.rpartition(".")[0] or name
    name = (name if " " in name else name.replace("_", " ")).strip() or name
    disc = None
    number = None
    year = None
    if directories and DISC_DIRECTORY_PATTERN.match(directories[-1]):
        disc = parse_directory_disc(directories.pop())
    *_, artist, album = "", "", *directories
    if is_generic_directory(album):
        album = artist
        artist = ""
    if is_generic_directory(artist):
        artist = ""
    if is_generic_directory(album):
        album = ""
    if regex_match := _YEAR.search(album):
        year = int(regex_match[1] or regex_match[2])
        album = _YEAR.sub("", album).lstrip("- ")
    if len(artist_and_album := _DASH.split(album, 1)) == 2:
        artist, album = artist_and_album

    if regex_match := _NUMBERED.fullmatch(name):
        number = int(regex_match["number"])
        name = regex_match["rest"]
        disc = int(regex_match["disc"]) if regex_match["disc"] else disc
    elif regex_match := _VINYL_NAME.fullmatch(name):
        number = parse_vinyl_number(regex_match[1])
        name = regex_match[2]
    elif regex_match := _ONLY_NUMBER.fullmatch(name):
        number = int(regex_match[1])
    match _DASH.split(name):
        case [first, *middle, digits, last] if _ONLY_NUMBER.fullmatch(digits) and digits.isdigit():
            artist = first
            album = " - ".join(middle) or album
            number = int(digits)
            name = last
        case [first, second, *rest]:
            artist = first
            name = " - ".join((second, *rest))
    return Tags(name, artist, album, year=year, disc=disc, number=number)


def fill_missing_tags(tags: Tags, fallback: Tags) -> Tags:
    """Return `tags` with its empty names and numbers taken from `fallback`."""
    fields = ("title", "artist", "album", "year", "disc", "number")
    missing = {field: getattr(fallback, field) for field in fields if not getattr(tags, field)}
    return replace(tags, **missing)
