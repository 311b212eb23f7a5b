"""Maps the tag names and values of each audio format to `Tags`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from engine.library.name_keys import compute_artist_keys
from engine.library.path_tags import parse_vinyl_number
from engine.library.track import TAG_VALUE_SEPARATOR, VARIOUS_ARTISTS, Tags

MAX_TAG_LENGTH = 1000
CUE_TRACK_TAG_PREFIX = "cue_track"

# Each field's names in ID3, Vorbis and APE, MP4, ASF and RIFF, in lower case, by priority.
_TAG_NAMES = {
    "title": "tit2|title|©nam|inam|name",
    "artist": "tpe1|artist|©art|author|iart|auth",
    "artists": "artists|wm/artists",
    "album": "talb|album|©alb|wm/albumtitle|iprd",
    "album_artist": "tpe2|albumartist|album artist|album_artist|aart|wm/albumartist",
    "compilation": "tcmp|compilation|cpil|wm/iscompilation",
    "genre": "tcon|genre|©gen|wm/genre|ignr",
    "work": "work|©wrk|wm/work",
    "grouping": "tit1",
    "movement": "mvnm|mvin",
    "year": "tdrc|tyer|date|year|©day|wm/year|icrd",
    "original_year": (
        "tdor|tory|originaldate|originalyear|original date|original year|original_year|origyear"
        "|original release date|wm/originalreleasetime|wm/originalreleaseyear"
    ),
    "disc": "tpos|discnumber|disc|disk|wm/partofset",
    "number": "trck|tracknumber|track|trkn|wm/tracknumber|itrk|iprt",
    "gain": "replaygain_track_gain|rva2|header:track_gain",
    "album_gain": "replaygain_album_gain|rva2:album|header:album_gain",
    "r128_gain": "r128_track_gain",
    "r128_album_gain": "r128_album_gain",
    "rating_of_1": "fmps_rating|fmps/rating|rating:",
    "rating_of_255": "popm",
    "rating_of_99": "wm/shareduserrating",
    "rating": "rating|rate",
    "cue_sheet": "cuesheet",
    # MusicBrainz renamed its tracks to recordings, but the tag names did not change.
    "recording_mbid": "ufid|musicbrainz_trackid|musicbrainz track id|musicbrainz/track id",
    "album_mbid": "musicbrainz album id|musicbrainz_albumid|musicbrainz/album id",
    "artist_mbids": "musicbrainz artist id|musicbrainz_artistid|musicbrainz/artist id",
    "album_artist_mbids": (
        "musicbrainz album artist id|musicbrainz_albumartistid|musicbrainz/album artist id"
    ),
}
FIELD_BY_TAG_NAME = {
    name: (field, rank)
    for field, names in _TAG_NAMES.items()
    for rank, name in enumerate(names.split("|"))
}
_RATING_FIELDS = frozenset(field for field in _TAG_NAMES if field.startswith("rating"))
_DECIMAL = re.compile(r"[-+]?\d{1,9}(?:[.,]\d+)?")
_INTEGER = re.compile(r"\d{1,4}(?!\d)")
_YEAR = re.compile(r"[12]\d{3}")
_DISC_AND_NUMBER = re.compile(r"(\d{1,2})[-.](\d{2,3})(?!\d)")
_DISC_PREFIX = re.compile(r"^(?:cd|dis[ck])[\s._-]*", re.IGNORECASE)
_MBID_SEPARATOR = re.compile(r"[;/,\s]+")  # ID3v2.3 joins values with "/".
# The bytes that players write for half stars. Whole stars are ranges.
_POPM_HALF_STARS = {13: 0.5, 54: 1.5, 118: 2.5, 186: 3.5, 242: 4.5}
# Quod Libet, Picard and Traktor scale the byte linearly. The first two let users change the email,
# so an unknown email's scale is recognized by the bytes that only a linear scale gives.
_POPM_LINEAR_EMAILS = re.compile(r"quodlibet|musicbrainz|traktor", re.IGNORECASE)
_POPM_RANGE_EMAILS = re.compile(r"windows media|no@email|musicbee|winamp|banshee", re.IGNORECASE)
_POPM_LINEAR_BYTES = frozenset((25, 51, 63, 76, 102, 127, 153, 178, 191, 204, 229))
# Windows Media Player writes 1, 25, 50, 75 and 99. Picard scales the stars linearly to 99.
_ASF_LINEAR_STARS = {19: 1, 20: 1, 39: 2, 40: 2, 59: 3, 60: 3, 79: 4, 80: 4}
_R128_TO_REPLAYGAIN_DB = 5


def collect_tag_values(tags: Iterable[tuple[str, object]]) -> dict[str, list[str]]:
    """Return the values of the `(name, value)` pairs that Segue uses, by lower-case name."""
    values: dict[str, list[str]] = {}
    for name, value in tags:
        name = name.lower()
        if name not in FIELD_BY_TAG_NAME:
            if name.startswith("rating:"):  # Quod Libet appends an email address.
                name = "rating:"
            elif not name.startswith(CUE_TRACK_TAG_PREFIX):
                continue
        values.setdefault(name, []).append(value if type(value) is str else _convert_to_text(value))
    return values


def extract_fields(
    values: Mapping[str, Sequence[str] | str], file_name: str = ""
) -> dict[str, str]:
    """Return the text of each non-empty field. `values` is keyed by lower-case tag name."""
    fields = {}
    for name, field in _sort_by_priority(tuple(values)):
        value = values[name]
        text = value if isinstance(value, str) else "\0".join(value)
        if "\0" in text:
            parts = [*dict.fromkeys(filter(None, map(str.strip, text.split("\0"))))]
            is_title = field == "title"
            text = _choose_title(parts, file_name) if is_title else TAG_VALUE_SEPARATOR.join(parts)
        if text := text.strip():
            fields[field] = text[:MAX_TAG_LENGTH]
    return fields


def build_tags(fields: Mapping[str, str], duration: float | None, whole_album: bool) -> Tags:
    artist = fields.get("artist", "")
    artists = fields.get("artists", "")
    if artists and len(compute_artist_keys(artists)) > len(compute_artist_keys(artist)):
        artist = artists
    is_compilation = fields.get("compilation", "").lower() in ("1", "true", "yes")
    disc, number = _parse_disc_and_number(fields.get("disc", ""), fields.get("number", ""))
    return Tags(
        title=fields.get("title", ""),
        artist=artist or fields.get("album_artist", ""),
        album=fields.get("album", ""),
        album_artist=fields.get("album_artist", VARIOUS_ARTISTS if is_compilation else ""),
        genre=fields.get("genre", ""),
        # iTunes stores the work in TIT1, which other programs use for a free-form grouping.
        work=fields.get("work", fields.get("grouping", "") if "movement" in fields else ""),
        year=_parse_year(fields.get("original_year", ""), fields.get("year", "")),
        disc=disc,
        number=number,
        duration=duration,
        rating=_parse_rating(fields),
        gain=_parse_gain(fields.get("gain"), fields.get("r128_gain")),
        album_gain=_parse_gain(fields.get("album_gain"), fields.get("r128_album_gain")),
        whole_album=whole_album,
        recording_mbid=_normalize_mbids(fields.get("recording_mbid", "")),
        album_mbid=_normalize_mbids(fields.get("album_mbid", "")),
        artist_mbids=_normalize_mbids(fields.get("artist_mbids", "")),
        album_artist_mbids=_normalize_mbids(fields.get("album_artist_mbids", "")),
    )


@lru_cache(maxsize=256)
def _sort_by_priority(names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return `(name, field)` for the known tag `names`, with each field's preferred name last."""
    known_names = sorted(names & FIELD_BY_TAG_NAME.keys(), key=FIELD_BY_TAG_NAME.__getitem__)
    return [(name, FIELD_BY_TAG_NAME[name][0]) for name in reversed(known_names)]


def _convert_to_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value[0] if isinstance(value, tuple) else value)  # MP4 has (number, total).


def _choose_title(titles: Sequence[str], file_name: str) -> str:
    """Some tag editors append titles. Return the longest in `file_name`, or else the last."""
    name = file_name.casefold()
    matches = [title for title in titles if title.casefold() in name]
    return max(matches, key=len) if matches else "".join(titles[-1:])


def _parse_decimal(text: str | None) -> float | None:
    match = text and _DECIMAL.match(text)
    return float(match[0].replace(",", ".")) if match else None


@lru_cache(maxsize=256)
def _normalize_mbids(text: str) -> str:
    return text and TAG_VALUE_SEPARATOR.join(filter(None, _MBID_SEPARATOR.split(text.lower())))


@lru_cache(maxsize=1024)
def _parse_year(original_year_text: str, year_text: str) -> int | None:
    match = _YEAR.search(original_year_text) or _YEAR.search(year_text)
    return int(match[0]) if match else None


@lru_cache(maxsize=1024)
def _parse_disc_and_number(disc_text: str, number_text: str) -> tuple[int | None, int | None]:
    """Parse both tags. A `number_text` such as "2-07" also gives the disc."""
    disc = _parse_position(_DISC_PREFIX.sub("", disc_text))
    match = _DISC_AND_NUMBER.match(number_text)
    # "07-12" is track 7 of 12.
    if match and (int(match[1]) == disc or (disc is None and len(match[1]) == 1)):
        return int(match[1]) or None, int(match[2]) or None
    return disc, _parse_position(number_text)


def _parse_position(text: str | None) -> int | None:
    """Parse a disc or track number such as "3", "03/12" or "B2"."""
    if not text:
        return None
    match = _INTEGER.match(text)
    return (int(match[0]) or None) if match else parse_vinyl_number(text.partition("/")[0].strip())


@lru_cache(maxsize=256)
def _parse_gain(replaygain: str | None, r128: str | None) -> float | None:
    gain = _parse_decimal(replaygain)
    if gain is None and (steps := _parse_decimal(r128)) is not None:
        gain = steps / 256 + _R128_TO_REPLAYGAIN_DB
    return gain if gain is not None and abs(gain) <= 64 else None


def _convert_popm(rating: int, frame_text: str) -> float:
    """Return the stars for the byte `rating`. `frame_text` contains the frame's email."""
    if _POPM_LINEAR_EMAILS.search(frame_text) or (
        rating in _POPM_LINEAR_BYTES and not _POPM_RANGE_EMAILS.search(frame_text)
    ):
        # The byte is rounded, so restore a quarter star that is within one step of it.
        quarter_stars = round(rating / 51 * 4) / 4
        return quarter_stars if abs(quarter_stars * 51 - rating) < 1 else rating / 51
    return _POPM_HALF_STARS.get(rating, 1 + (rating + 32) // 64)


def _parse_rating(fields: Mapping[str, str]) -> float | None:
    """Return the rating in stars, up to 5. In every format, zero means unrated."""
    if _RATING_FIELDS.isdisjoint(fields):
        return None
    if value := _parse_decimal(fields.get("rating_of_1")):
        stars = value * 5
    elif value := _parse_decimal(fields.get("rating_of_255")):
        stars = _convert_popm(int(value), fields["rating_of_255"].partition(TAG_VALUE_SEPARATOR)[0])
    elif value := _parse_decimal(fields.get("rating_of_99")):
        stars = _ASF_LINEAR_STARS.get(int(value), 1 + (value + 12) // 25)
    elif value := _parse_decimal(fields.get("rating")):
        is_fraction = value < 1 or fields["rating"] == "1.0"
        stars = value * 5 if is_fraction else value if value <= 5 else value / 20
    else:
        return None
    return round(stars, 2) if 0 < stars <= 5 else None
