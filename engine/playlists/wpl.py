"""The playlist format of Windows Media Player (WPL), and its Zune and Groove variant (ZPL)."""

from collections.abc import Iterator

from engine.errors import BadInputError
from engine.library.track_reference import TrackReference
from engine.parsing.markup import iterate_xml_elements
from engine.playlists.format_utils import ParsedPlaylist, parse_duration, validate_entry_count


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    name = None
    references = []
    has_rules = False
    for element in iterate_xml_elements(text, ("smil", "media", "smartPlaylist")):
        if element.tag == "smil":
            name = element.findtext("head/title", "")
        elif element.tag == "smartPlaylist":
            has_rules = True
        else:
            # Only ZPL has attributes for tags.
            artist, title, album, location, milliseconds = (
                element.get(attribute, "").strip()
                for attribute in ("trackArtist", "trackTitle", "albumTitle", "src", "duration")
            )
            if title or location:
                duration = parse_duration(milliseconds, 0.001)
                references.append(TrackReference(artist, title, album, location, duration))
                validate_entry_count(references)
    if name is None:
        raise BadInputError("it is not a WPL playlist")
    if has_rules and not references:
        raise BadInputError("it is an auto playlist, which has rules but no tracks")
    yield name, references
