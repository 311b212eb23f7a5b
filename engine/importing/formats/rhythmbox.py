"""Readers for Rhythmbox's `rhythmdb.xml` and `playlists.xml`."""

from collections.abc import Iterator

from engine.errors import BadInputError
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedCounts, Record, SkipReason
from engine.library.track_reference import TrackReference
from engine.parsing.markup import iterate_xml_elements
from engine.playlists.format_utils import parse_duration
from engine.playlists.playlist import Playlist

# Rhythmbox stores "Unknown" for a missing tag, in the language of its interface.
_UNKNOWN_NAMES = frozenset(
    (
        *("Anaithnid", "Anhysbys", "Bilinmeyen", "Chan eil fhios", "Desconegut"),
        *("Desconhecido", "Desconocido", "Descoñecido", "Dianav", "Entah", "Ezezaguna"),
        *("Inconnu", "Ismeretlen", "Không biết", "Kitazwi", "Naməlum", "Necunoscut"),
        *("Nekonata", "Nepoznat", "Nepoznato", "Nezināms", "Neznano", "Neznámo", "Neznámy"),
        *("Nežinoma", "Nieviadoma", "Nieznany", "No cognossût", "Okänd", "Onbekend"),
        *("Puthekthe", "Sconosciuto", "Teadmata", "Tidak diketahui", "Tuntematon", "Ukendt"),
        *("Ukjend", "Ukjent", "Unbekannt", "Unknown", "Óþekkt", "Άγνωστο", "Белгісіз"),
        *("Невядома", "Невідомо", "Неизвестно", "Непознат", "Непознато", "Үл мэдэгдэх"),
        *("לא ידוע", "مجهول", "ناشناخته", "ناپېژندلی", "अज्ञात", "अपरिचीत", "অজানা", "অজ্ঞাত"),
        *("ਅਣਜਾਣ", "અજ્ઞાત", "ଅଜଣା", "தெரியாத", "తెలియదు", "ಗೊತ್ತಿರದ", "അറിയപ്പെടാത്ത"),
        *("නොදන්නා", "ไม่ทราบ", "མ་ཤེས།", "ያልታወቀ", "不明", "未知", "알 수 없음"),
    )
)


def read_library(file: InputFile) -> Iterator[Record]:
    for entry in iterate_xml_elements(file.read_markup(), {"entry"}):
        if entry.get("type") in ("podcast-post", "iradio"):
            yield SkipReason.NOT_MUSIC
        elif entry.get("type") == "song":
            yield _convert_song({field.tag: field.text or "" for field in entry})


def read_playlists(file: InputFile) -> Iterator[Record]:
    for playlist in iterate_xml_elements(file.read_markup(), {"playlist"}):
        if playlist.get("type") == "static":
            name = playlist.get("name", "")
            locations = (element.text for element in playlist.iter("location"))
            songs = [TrackReference(location=location) for location in locations if location]
            yield Playlist(name, [*songs], source=f"rhythmbox:{name}")


def _convert_song(fields: dict[str, str]) -> ImportedCounts:
    artist = fields.get("artist", "")
    album = fields.get("album", "")
    song = TrackReference(
        "" if artist in _UNKNOWN_NAMES else artist,
        fields.get("title", ""),
        "" if album in _UNKNOWN_NAMES else album,
        fields.get("location", ""),
        parse_duration(fields.get("duration", "")),
    )
    try:
        play_count = float(fields.get("play-count") or 0)
        rating = float(fields.get("rating") or 0)
        last_played = float(fields.get("last-played") or 0)
    except ValueError as error:
        raise BadInputError(f"invalid number for {song.display_name!r} ({error})") from error
    return ImportedCounts(song, "rhythmbox", play_count, 0, rating, last_played)
