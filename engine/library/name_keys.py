"""Keys for titles, artists and albums that ignore differences of spelling and edition."""

import re
from functools import lru_cache

from engine.parsing.normalization import normalize_text, strip_punctuation

# Names are untrusted. No real one is longer, and the limit bounds the time of the patterns below.
_MAX_NAME_LENGTH = 400
_FEATURING = r"(?:(?:feat|ft)\.\s*|(?:feat|ft|featuring|при уч\.|при участии)\s+)"
_VERSION = r"live|(?:re)?mix|rmx|acoustic|instrumental|demo|edit|version|unplugged"
# "Stay (With Me)" and "Tide (with strings)" name no featured artist.
_WITH = (
    r"[(\[]with\s(?!(?:me|you|u|us|him|her|them|it|my|your|our|his|an?|no|love|intro|outro"
    r"|lyrics|vocals?|strings|orchestra|choir|dialogue|commentary)\b)"
)
_TITLE_FEATURED_ARTISTS = re.compile(
    rf"(?:(?:[(\[]|\s(?!feat of\b|ft\.? (?:under|deep|high|tall)\b)){_FEATURING}|{_WITH})"
    rf"(?:(?!\s[-–—/]\s|\b(?:{_VERSION})\b)[^()\[\]])*"
)
_FEATURING_SEPARATOR = re.compile(rf"[\s(\[]{_FEATURING}")
_QUALIFIER = re.compile(r"[(\[【]|\s[-–—/]\s")
_REMASTER = (
    r"r[ei]-?master\w*|ремастер\w*|(?:デジタル・?)?リマスタ\w*|리마스터\w*|重[制製]版|重新灌录\w*"
)
_RELEASE_QUALIFIER = re.compile(
    rf"(?:(?<=[(\[【\-–—/;,])\s?\d{{4}}年?\s?(?:- )?)?(?:digital(?:ly)? |version |24.bit )?"
    rf"(?:{_REMASTER})(?:(?: in| en| -)? \d{{4}})?(?: version| edition)?"
    r"|(?<=[(\[\-–—/])\s?(?:(?:album|lp) version|explicit(?: version)?|bonus(?: track)?)"
    r"(?=[)\]]|$)"
)
_EDITION = re.compile(r"\s*(?:[(\[]|\s-\s)[^()\[\]]*(?:deluxe|edition|expanded|bonus|remaster).*")
_DISC_NUMBERS = {
    label: number
    for labels in (
        "one two three four five six seven eight nine ten",
        "i ii iii iv v vi vii viii ix x",
        "a b c d e f g h",
    )
    for number, label in enumerate(labels.split(), 1)
}
_DISC = (
    r"(?:(?:cd|dis[ck]|disque|disco|диск|ディスク)[\s._#-]*(\d{1,2})(?![^\W_])"
    rf"|(?:cd|dis[ck])[\s._-]+({'|'.join(_DISC_NUMBERS)})\b)"
)
# The disc may have a total and a subtitle, as in "(Disc 1 of 2: The Early Years)".
_DISC_SUFFIX = re.compile(
    rf"[\s(\[_,-]{_DISC}(?:\s?(?:of|/)\s?\d+)?(?:(?::|\s[-–—]\s)[^()\[\]]*)?[)\]]?"
    r"(?=(?:\s[(\[][^()\[\]]*[)\]])*$)"
)
DISC_DIRECTORY_PATTERN = re.compile(
    rf"{_DISC}|side ([a-h])$|(?:digital media|(?:12.? )?vinyl) (\d\d?)$", re.IGNORECASE
)
_VERSION_WORD = (
    rf"\b(?:{_VERSION}|remixed|dub|mono|stereo|extended|rework|bootleg|vip|take \d+|sessions?"
    r"|a ?capp?ella|karaoke|slowed|sped up|re-?record\w+|alternate|outtake|vivo|directo|versao"
    r"|ремикс|версия)\b|ライ[ブヴ]|リミックス"
)
# Compiled on first use, to keep start-up fast.
_VERSION_QUALIFIER = (
    rf"[(\[【](?=[^()\[\]]*?(?:{_VERSION_WORD}))[^()\[\]【】]*[)\]】]?"
    rf"|\s[-–—]\s(?=(?:(?!\s[-–—]\s)[^(\[])*?(?:{_VERSION_WORD})).*"
    r"|\s(?:remix|rmx|(?:radio|single) edit|(?:extended|original|club|radio) mix)$"
)
_FEATURING_PREFIX = re.compile(rf"^[(\[\s]?(?:{_FEATURING}|with\s)")
ARTIST_SEPARATOR = re.compile(r"[,/×、]|\s(?:&|\+|and|x|with|vs\.?|и)\s")
_ARTICLE = re.compile(r"^the\s+(?=\S)|,\s*the$")
_LIVE_ALBUM = re.compile(
    r"(?:^|\W)(?:live (?:at|in|from|on|\d{4})\b|unplugged|in concert\b|en (?:vivo|directo)\b"
    r"|ao vivo\b)|(?:^|[(\[]|[-:] )live!?(?:$|[)\]])"
)
_LIVE_TITLE = re.compile(r"(?:[(\[]|\s[-–—]\s).*\b(?:live|unplugged|vivo|directo)\b")

_TEMPO = (
    "allegr(?:o|etto)|andant(?:e|ino)|adagi(?:o|etto)|larg(?:o|hetto)|prest(?:o|issimo)|lento|grave"
    "|vivace|moderato|scherzo|rondo|m[ie]nuet(?:to)?|finale?|aria|recitativ[eo]|prelud(?:e|io|ium)"
    "|fug(?:ue|a)|sarabande|allemande|courante|gigue|gavotte|bourree|o(?:u)?verture|chorale?|trio"
    "|kyrie|gloria|credo|sanctus|benedictus|agnusdei|variation|movement|coda"
)
_TEMPO_MODIFIER = (
    "molto|assai|manontroppo|nontroppo|con(?:brio|moto|fuoco|spirito)|cantabile|sostenuto"
)
_NUMBER = r"(?:\d[\dx]{0,7}|[ivx]{1,4})"
_GENERIC_TITLE = re.compile(
    rf"(?:{_NUMBER}?(?:{_TEMPO})(?:{_TEMPO}|{_TEMPO_MODIFIER}|maestoso|(?:un)?poco|e){{0,5}}"
    r"|intro(?:duction)?|outro|interlude|intermission|skit|prologue|epilogue|reprise|instrumental"
    r"|untitled(?:track)?|unknown(?:title)?|(?:audio|hidden|bonus)?track(?:no)?|(?:main)?theme"
    r"|(?:main|end)(?:titles?|credits)|credits|opening|ending|silence|applause|part|chapter|side[ab]"
    r"|piste|pista|titel|traccia|faixa|трек|дорожка|интро|вступление|トラック|曲目|트랙)"
    rf"{_NUMBER}?(?:live)?|\d{{1,2}}"
)
_COMMON_ALBUM = re.compile(
    r"(?:the)?(?:greatesthits|(?:very)?bestof|hits|live|unplugged|singles?|demos?|ep|collection"
    r"|anthology|gold|essential|untitled|unknown(?:album)?|christmas|remixes|bsides|[ivx]+)"
    r"(?:vol(?:ume)?)?\d*"
)
_UNKNOWN_ARTIST_KEYS = frozenset(("unknown", "unknownartist", "untagged", "noartist"))
VARIOUS_ARTISTS_KEYS = frozenset(
    ("variousartists", "various", "va", "verschiedeneinterpreten", "сборник")
)


def compute_title_key(title: str, album: str = "") -> str:
    """Return the key of `title`, without featured artists or remaster qualifiers.

    "Live" and "Remix" are kept, and "live" is added if `album` is a live album.
    """
    text = _normalize_title(title)
    if "f" in text or "with" in text or "уч" in text:
        text = _TITLE_FEATURED_ARTISTS.sub(" ", text)
    if qualifier := _QUALIFIER.search(text, 1):
        text = text[: qualifier.start()] + _RELEASE_QUALIFIER.sub("", text[qualifier.start() :])
    if album and text and is_live_album(album) and not _LIVE_TITLE.search(text):
        text += " live"
    return strip_punctuation(text)


def strip_version(title: str) -> str:
    """Return `title`, normalized, without qualifiers such as "(Radio Edit)" or "- Live"."""
    text = _normalize_title(title)
    if _QUALIFIER.search(text) or text.endswith(("mix", "rmx", "edit")):
        return text[:1] + re.sub(_VERSION_QUALIFIER, "", text[1:])
    return text


def find_featured_artists(title: str) -> tuple[str, ...]:
    """Return the normalized text after each "feat." or "(with" in `title`."""
    text = _normalize_title(title)
    if not ("ft" in text or "feat" in text or "with" in text or "уч" in text):
        return ()
    return tuple(_FEATURING_PREFIX.sub("", each) for each in _TITLE_FEATURED_ARTISTS.findall(text))


def split_credit(artist: str) -> list[tuple[str, bool]]:
    """Return each normalized name in the tag `artist`, and whether it follows a "feat."."""
    return [
        (name, index > 0)
        for value in _split_tag_values(artist)
        for index, name in enumerate(_FEATURING_SEPARATOR.split(value))
    ]


@lru_cache(maxsize=16384)
def compute_artist_keys(artist: str) -> tuple[str, ...]:
    """Return each credited artist's key, lead first. "Up/Down" or "Salt & Smoke" is one artist."""
    return _compute_name_keys([name for name, _ in split_credit(artist)])


def compute_artist_key(artist: str) -> str:
    """Return the key of the lead artist."""
    return keys[0] if (keys := compute_artist_keys(artist)) else ""


@lru_cache(maxsize=16384)
def compute_possible_artist_keys(artist: str) -> tuple[str, ...]:
    """Return keys for `artist` split at every possible separator, without featured artists.

    The split may be wrong, so a shared key alone does not prove a match.
    """
    leads = (_FEATURING_SEPARATOR.split(value)[0] for value in _split_tag_values(artist))
    return _compute_name_keys([name for lead in leads for name in ARTIST_SEPARATOR.split(lead)])


@lru_cache(maxsize=16384)
def compute_album_key(album: str) -> str:
    """Return the key of `album` without its disc number."""
    return strip_punctuation(_DISC_SUFFIX.sub("", normalize_text(album[:_MAX_NAME_LENGTH])))


@lru_cache(maxsize=16384)
def compute_release_key(album: str) -> str:
    """Return the key of `album` without its disc number or edition."""
    return compute_album_key(_EDITION.sub("", normalize_text(album[:_MAX_NAME_LENGTH])))


@lru_cache(maxsize=16384)
def parse_album_disc(album: str) -> int | None:
    """Return the disc number that the name `album` ends with, if any."""
    return _parse_disc_label(_DISC_SUFFIX.search(normalize_text(album[:_MAX_NAME_LENGTH])))


def parse_directory_disc(name: str) -> int | None:
    """Return the disc number in a directory `name` such as "CD 2", "Side B" or "Bay (Disc 2)"."""
    return _parse_disc_label(DISC_DIRECTORY_PATTERN.match(name)) or parse_album_disc(name)


def is_generic_title(key: str) -> bool:
    """Whether one artist is likely to have several different pieces with the title `key`."""
    return bool(_GENERIC_TITLE.fullmatch(key))


def is_common_album(key: str) -> bool:
    """Whether many artists have an album with the name `key`, such as "Greatest Hits"."""
    return bool(_COMMON_ALBUM.fullmatch(key))


@lru_cache(maxsize=16384)
def is_live_album(album: str) -> bool:
    return bool(_LIVE_ALBUM.search(normalize_text(album[:_MAX_NAME_LENGTH])))


@lru_cache(maxsize=16384)
def _normalize_title(title: str) -> str:
    return normalize_text(title[:_MAX_NAME_LENGTH])


def _parse_disc_label(match: re.Match[str] | None) -> int | None:
    label = "".join(match.groups("")).lower() if match else ""
    return (int(label) or None) if label.isdecimal() else _DISC_NUMBERS.get(label)


def _split_tag_values(artist: str) -> list[str]:
    return normalize_text(artist[:_MAX_NAME_LENGTH]).split(";")


def _compute_name_keys(names: list[str]) -> tuple[str, ...]:
    keys = (strip_punctuation(_ARTICLE.sub("", name.strip())) for name in names)
    return tuple(key for key in dict.fromkeys(keys) if key and key not in _UNKNOWN_ARTIST_KEYS)
