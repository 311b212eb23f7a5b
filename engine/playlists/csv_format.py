"""CSV playlists, as written by Exportify, a spreadsheet or Segue."""

import csv
import io
from collections.abc import Iterator, Sequence

from engine.errors import BadInputError
from engine.library.track_reference import TrackReference
from engine.parsing.song_tables import SONG_COLUMNS, SongTable
from engine.parsing.tables import escape_formula, parse_rows, unescape_formula
from engine.playlists.format_utils import (
    ExportEntry,
    ParsedPlaylist,
    parse_duration,
    replace_control_characters,
    validate_entry_count,
)


def parse_text(text: str) -> Iterator[ParsedPlaylist]:
    table = SongTable(text)
    if table.find_play_columns():
        raise BadInputError("it has a time of play in each row, so it is a history; import it")
    if not ({"artist", "title"} <= table.fields.keys() or "location" in table.fields):
        yield "", _parse_localized_exportify(text)
        return
    references = []
    for _, cells in table.iter_rows():
        row = dict.fromkeys(SONG_COLUMNS, "")
        row |= {field: cells[index] for field, index in table.fields.items() if index < len(cells)}
        artist, title, album, location = (
            unescape_formula(row[field]) for field in ("artist", "title", "album", "location")
        )
        duration = parse_duration(row["milliseconds"], 0.001) or parse_duration(row["seconds"])
        if title or location or artist:
            references.append(
                TrackReference(artist.replace("\\,", ","), title, album, location, duration)
            )
            validate_entry_count(references)
    yield "", references


def format_playlist(name: str, entries: Sequence[ExportEntry]) -> Iterator[str]:
    output = io.StringIO()
    writer = csv.writer(output)
    writer.writerow(("Artist", "Title", "Album", "Duration", "Location"))
    for entry in entries:
        reference = entry.reference
        duration = str(round(reference.duration)) if reference.duration else ""
        cells = (reference.artist, reference.title, reference.album, duration, entry.location)
        writer.writerow(escape_formula(replace_control_characters(cell)) for cell in cells)
    # Excel needs the byte order mark to detect UTF-8.
    yield "\ufeff" + output.getvalue()


def _parse_localized_exportify(text: str) -> list[TrackReference]:
    """Parse by column index: Exportify translates its headers but keeps the column order."""
    references = [
        TrackReference(
            row[3].replace("\\,", ","), row[1], row[5], duration=parse_duration(row[12], 0.001)
        )
        for _, row in parse_rows(text)
        if len(row) > 12
        and row[0].startswith("spotify:")
        and (not row[2] or row[2].startswith("spotify:"))
    ]
    if not references:
        raise BadInputError("it has no header with an Artist and a Title column")
    return references
