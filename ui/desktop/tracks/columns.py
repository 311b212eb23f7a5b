"""Column definitions for track tables."""

from collections.abc import Callable
from typing import Any

from engine.formatting import format_count, format_duration
from engine.library.track import Track
from engine.library.track_reference import TrackReference
from engine.library.types import SortKey
from player_ext.state import QueueEntry
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.model import Cell, Column, Row

RECOMMENDED_ICON = "flashlight-fill"


def _require_track(get_cell: Callable[[Track], Cell]) -> Callable[[Row], Cell]:
    """Adapt `get_cell` to rows. A row without a track gets an empty cell."""
    return lambda row: get_cell(row.track) if row.track else Cell()


def _format_track_number(track: Track) -> str:
    """Return the number, with the disc's as a prefix from the second disc on."""
    tags = track.tags
    if not tags.number:
        return ""
    return f"{tags.disc}.{tags.number}" if tags.disc and tags.disc > 1 else str(tags.number)


def _create_tag_column(title: str, get_text: Callable[[Track], str], **options: Any) -> Column:
    return Column(title, _require_track(lambda track: Cell(get_text(track))), **options)


ARTIST = _create_tag_column(
    "Artist", lambda track: track.tags.artist, stretch=3, sort_key=SortKey.ARTIST
)
ALBUM = _create_tag_column(
    "Album", lambda track: track.tags.album, stretch=3, hide_order=6, sort_key=SortKey.ALBUM
)
GENRE = _create_tag_column(
    "Genre", lambda track: track.tags.genre, stretch=2, hide_order=3, sort_key=SortKey.GENRE
)
YEAR = _create_tag_column(
    "Year",
    lambda track: str(track.tags.year or ""),
    width_digits=6,
    hide_order=4,
    sort_key=SortKey.YEAR,
)
DURATION = _create_tag_column(
    "Time",
    lambda track: format_duration(track.tags.duration),
    width_digits=7,
    align_right=True,
    hide_order=2,
    sort_key=SortKey.DURATION,
)
TRACK_NUMBER = _create_tag_column(
    "#", _format_track_number, width_digits=4, align_right=True, sort_key=SortKey.ALBUM
)
ROW_NUMBER = Column("#", lambda row: Cell(str(row.row_index + 1)), width_digits=4, align_right=True)
RATING_TITLE = "Rating"


def create_title_column(is_playing: Callable[[Row], bool]) -> Column:
    def get_cell(row: Row) -> Cell:
        if row.track is None:
            if isinstance(reference := row.payload, TrackReference):
                name = reference.display_name or reference.display_text
                tooltip = f"Not in your library: {reference.display_text}"
                return Cell(name, "error", "error-warning-line", tooltip=tooltip)
            # A queue entry without a track has the label that its player reported.
            return Cell(row.payload.label if isinstance(row.payload, QueueEntry) else "")
        title = row.track.tags.title
        if not row.track.available:
            return Cell(title, "dim", "forbid-line", tooltip=f"{title} (not available)")
        return Cell(title, "accent", "volume-up-fill") if is_playing(row) else Cell(title, "text")

    return Column("Title", get_cell, stretch=4, sort_key=SortKey.TITLE)


def create_interest_column(track_cache: TrackCache) -> Column:
    def get_cell(track: Track) -> Cell:
        song_stats = track_cache.song_stats
        stats = None if song_stats is None else song_stats.get(track.song_id)
        if stats is None:
            return Cell(tooltip="Not played yet")
        plays = format_count(stats.play_count, "play")
        skips = format_count(stats.skip_count, "skip")
        tooltip = f"{plays}, {skips}"
        if stats.mean_interest is not None:
            tooltip += f". On average you hear {stats.mean_interest:.0%} of it."
        text = f"{stats.play_count}×" if stats.play_count else ""
        return Cell(text, level=stats.mean_interest, tooltip=tooltip)

    return Column(
        "Interest",
        _require_track(get_cell),
        width_digits=12,
        hide_order=1,
        is_enabled=lambda: bool(track_cache.song_stats),
    )


def create_rating_column(track_cache: TrackCache) -> Column:
    def get_cell(track: Track) -> Cell:
        stars = track_cache.ratings.get(track.id, 0)
        return Cell(stars=stars, tooltip=f"{stars:g} of 5 stars" if stars else "Not rated")

    return Column(RATING_TITLE, _require_track(get_cell), width_digits=10, hide_order=5)


def create_playing_title_column(playback: PlaybackService) -> Column:
    """Return a title column that marks every row of the playing track."""

    def is_playing(row: Row) -> bool:
        current_track = playback.current_track
        return bool(current_track and row.track and current_track.id == row.track.id)

    return create_title_column(is_playing)


def create_default_columns(
    track_cache: TrackCache, playback: PlaybackService, column_settings: ColumnSettings
) -> list[Column]:
    def make_optional(column: Column) -> Column:
        return column._replace(is_enabled=column_settings.actions[column.title].isChecked)

    return [
        create_playing_title_column(playback),
        ARTIST,
        ALBUM,
        make_optional(GENRE),
        make_optional(YEAR),
        DURATION,
        make_optional(create_rating_column(track_cache)),
        create_interest_column(track_cache),
    ]
