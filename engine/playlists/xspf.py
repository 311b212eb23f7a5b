"""The XSPF playlist format."""

import os
import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from engine.errors import BadInputError
from engine.library.track_reference import TrackReference
from engine.parsing.markup import iterate_xml_with_ancestors
from engine.parsing.uris import is_remote, path_to_uri
from engine.playlists.format_utils import (
    ExportEntry,
    ParsedPlaylist,
    apply_vlc_options,
    format_vlc_options,
    parse_duration,
    replace_control_characters,
    validate_entry_count,
)

_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_VLC_APPLICATION = "http://www.videolan.org/vlc/playlist/0"
_VLC_NAMESPACE = "http://www.videolan.org/vlc/playlist/ns/0/"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_WINDOWS_DRIVE = re.compile(r"[a-z]:[\\/]", re.IGNORECASE)
_LITERAL_PERCENT = re.compile(r"%(?![0-9a-f]{2})", re.IGNORECASE)
# The characters that RFC 3986 allows in a path or a query, and "%" for existing escapes.
_URI_CHARACTERS = "/?:@!$&'()*+,;=%"


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    name = None
    references = []
    for element, ancestors in iterate_xml_with_ancestors(text, ("playlist", "track")):
        if element.tag == "playlist" and not ancestors:
            name = element.findtext("title", "")
        # An `extension` may contain any XML, including elements with these names.
        elif element.tag == "track" and not any(each.tag == "extension" for each in ancestors):
            artist, title, album, milliseconds = (
                element.findtext(tag, "").strip()
                for tag in ("creator", "title", "album", "duration")
            )
            options = (each.text or "" for each in element.iterfind("extension/option"))
            location = apply_vlc_options(_select_location(element, ancestors), options)
            if title or location:
                duration = parse_duration(milliseconds, 0.001)
                references.append(TrackReference(artist, title, album, location, duration))
                validate_entry_count(references)
    if name is None:
        raise BadInputError("it is not an XSPF playlist")
    yield name, references


def format_playlist(name: str, entries: Sequence[ExportEntry]) -> Iterator[str]:
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    has_ranges = any(entry.time_range for entry in entries)
    vlc_namespace = f' xmlns:vlc="{_VLC_NAMESPACE}"' if has_ranges else ""
    yield f'<playlist version="1" xmlns="http://xspf.org/ns/0/"{vlc_namespace}>\n'
    yield from _format_elements("  ", title=name)
    yield "  <trackList>\n"
    for entry in entries:
        reference = entry.reference
        path = entry.path
        location = path_to_uri(path) if os.path.isabs(path) else quote(os.fsencode(path))
        yield "    <track>\n"
        yield from _format_elements(
            "      ",
            location=location or _location_to_uri(reference.location),
            title=reference.title,
            creator=reference.artist,
            album=reference.album,
            duration=str(round(reference.duration * 1000)) if reference.duration else "",
        )
        if entry.time_range:
            yield f'      <extension application="{_VLC_APPLICATION}">\n'
            for option in format_vlc_options(entry.time_range):
                yield f"        <vlc:option>{option}</vlc:option>\n"
            yield "      </extension>\n"
        yield "    </track>\n"
    yield "  </trackList>\n</playlist>\n"


def _select_location(track: Element, ancestors: Sequence[Element]) -> str:
    """Return the first local `location` of `track`, or else its first, resolved by `xml:base`."""
    locations = []
    for element in track.findall("location"):
        if location := (element.text or "").strip():
            for scope in (element, track, *reversed(ancestors)):
                if base := scope.get(_XML_BASE, "").strip():
                    location = _resolve_uri(base, location)
            locations.append(location)
    return min(locations, key=is_remote, default="")


def _resolve_uri(base: str, reference: str) -> str:
    """Resolve `reference` against `base`, which may be relative to the playlist's directory."""
    if _SCHEME.match(reference):
        return reference
    if not (scheme := _SCHEME.match(base)):
        # `urljoin` would drop a leading "..".
        return reference if reference.startswith("/") else base[: base.rfind("/") + 1] + reference
    try:
        # Without its scheme, because `urljoin` ignores a base whose scheme it does not know.
        return scheme[0] + urljoin(base[scheme.end() :], reference)
    except ValueError as error:
        raise BadInputError(f"cannot resolve {reference!r} against xml:base {base!r}") from error


def _location_to_uri(location: str) -> str:
    """Return a valid URI reference for `location`, a URI or a path from any operating system."""
    if location.lower().startswith("file:"):
        # Some programs do not percent-encode file URIs, so "#" and "?" are part of the path.
        return _escape_uri(location.replace("\\", "/")).replace("?", "%3F")
    if is_remote(location) or location.startswith("mpd:"):
        return "#".join(map(_escape_uri, location.split("#", 1)))
    path = quote(location.replace("\\", "/"), errors="surrogateescape")
    if _WINDOWS_DRIVE.match(location):
        return f"file:///{path.replace('%3A', ':', 1)}"
    if path.startswith("//"):  # a UNC path, which starts with the host
        return f"file:{path}"
    return f"file://{path}" if path.startswith("/") else path


def _escape_uri(uri: str) -> str:
    return quote(_LITERAL_PERCENT.sub("%25", uri), _URI_CHARACTERS, errors="surrogateescape")


def _format_elements(indent: str, **text_by_tag: str) -> Iterator[str]:
    for tag, text in text_by_tag.items():
        if text:
            yield f"{indent}<{tag}>{escape(replace_control_characters(text))}</{tag}>\n"
