"""What a click or a menu does with an album, artist, genre, decade, directory or mix."""

from collections.abc import Callable
from functools import partial
from urllib.parse import unquote_to_bytes

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu, QWidget

from engine.engine import Engine
from engine.library.types import Grouping, LibraryGroup, SearchQuery, SortKey
from engine.parsing.uris import display_path
from engine.recommend.types import FeedbackKind, Mix, MixKind, MixRequest
from ui.desktop.pages.cover_grid import CoverGrid, SectionGrid, Tile, TileSections
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.navigator import MixLocation, Navigator
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.radio import RadioService
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import create_popup_menu

DEFAULT_SORT_KEYS = {
    Grouping.ALBUM: SortKey.ALBUM,
    Grouping.ARTIST: SortKey.ALBUM,
    Grouping.GENRE: SortKey.ARTIST,
    Grouping.DECADE: SortKey.ARTIST,
    Grouping.DIRECTORY: SortKey.PATH,
    Grouping.RECENT: SortKey.ADDED,
}


def get_directory_path(group: LibraryGroup) -> str:
    """Return the absolute path of a directory, or its path within MPD's music directory."""
    return display_path(unquote_to_bytes(group.uri.removeprefix("file://").removeprefix("mpd:")))


def select_executor(group: LibraryGroup | None) -> Executor:
    """Return the executor for `create_group_query`. A genre may wait for the recommender."""
    is_genre = group and group.grouping is Grouping.GENRE
    return Executor.RECOMMENDATIONS if is_genre else Executor.READ


def create_group_query(engine: Engine, group: LibraryGroup) -> SearchQuery:
    """Return the query for the tracks of `group`. May block."""
    sort_key = DEFAULT_SORT_KEYS[group.grouping]
    if group.grouping is Grouping.GENRE:
        return SearchQuery(sort=sort_key, track_ids=engine.mixes.list_genre_tracks(group.name))
    return SearchQuery(sort=sort_key, within=group)


def create_request(tile: Tile) -> MixRequest:
    """Return the request for a radio or mix from `tile`. It is empty if there is none."""
    if isinstance(tile, Mix):
        return MixRequest(tracks=tuple(tile.track_ids)) if tile.request.is_empty else tile.request
    match tile.grouping:
        case Grouping.ALBUM:
            return MixRequest(album_tracks=(tile.first_track_id,))
        case Grouping.ARTIST:
            return MixRequest(artists=(tile.name,))
        case Grouping.GENRE:
            return MixRequest(genres=(tile.name,))
        case Grouping.DECADE:
            return MixRequest(years=(tile.id, tile.id + 9))
        case Grouping.DIRECTORY:
            return MixRequest(directories=(get_directory_path(tile),))
        case Grouping.RECENT:
            return MixRequest()


class TileActions:
    """Also creates the grids, so that a tile behaves the same on every page."""

    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        track_cache: TrackCache,
        artwork_cache: ArtworkCache,
        playback: PlaybackService,
        navigator: Navigator,
        radio: RadioService,
        track_actions: TrackActions,
        mix_actions: MixActions,
    ) -> None:
        self._engine = engine
        self._task_runner = task_runner
        self._track_cache = track_cache
        self._artwork_cache = artwork_cache
        self._playback = playback
        self._navigator = navigator
        self._radio = radio
        self._track_actions = track_actions
        self._mix_actions = mix_actions

    def create_grid[Grid: CoverGrid](self, grid_type: type[Grid], name: str) -> Grid:
        grid = grid_type(name, self._track_cache, self._artwork_cache)
        grid.tile_opened.connect(self.open_tile)
        grid.play_clicked.connect(self.play_tile)
        grid.radio_clicked.connect(self.start_radio)
        grid.menu_requested.connect(partial(self._show_menu, grid))
        return grid

    def add_sections(
        self, sections: TileSections, *titles: str, max_rows: int | None = None
    ) -> None:
        for title in titles:
            sections.add_section(self.create_grid(SectionGrid, title), max_rows)

    def open_tile(self, tile: Tile) -> None:
        self._navigator.open_location(MixLocation(tile) if isinstance(tile, Mix) else tile)

    def play_tile(self, tile: Tile) -> None:
        self._read_track_ids(tile, self._playback.replace_queue)

    def start_radio(self, tile: Tile) -> None:
        self._radio.start_radio(create_request(tile))

    def populate_menu(self, menu: QMenu, tile: Tile, track_ids: list[int]) -> None:
        """Replace the contents of `menu` with the actions on `tile`, which has `track_ids`."""
        menu.clear()
        if track_ids:
            self._track_actions.add_collection_items(menu, track_ids)
            menu.addSeparator()
        request = create_request(tile)
        if not request.is_empty:
            menu.addAction("Start radio", lambda: self.start_radio(tile))
            menu.addAction("Build a mix from this…", lambda: self._mix_actions.ask_mix(request))
            menu.addSeparator()
        track_actions = self._track_actions
        if isinstance(tile, Mix):
            if tile.kind is MixKind.SAVED:
                menu.addAction("Delete this mix…", lambda: self._mix_actions.ask_delete(tile))
        elif tile.grouping is Grouping.ALBUM:
            menu.addAction(
                "Go to artist", lambda: track_actions.open_group(Grouping.ARTIST, track_ids)
            )
        elif tile.grouping is Grouping.ARTIST:
            kind = FeedbackKind.NEVER_ARTIST
            menu.addAction(
                kind.label, lambda: track_actions.give_feedback(kind, [tile.first_track_id])
            )

    def _read_track_ids(self, tile: Tile, on_success: Callable[[list[int]], object]) -> None:
        if isinstance(tile, Mix):
            on_success(tile.track_ids)
            return
        engine = self._engine
        self._task_runner.submit_task(
            lambda: engine.search.find_track_ids(create_group_query(engine, tile)),
            on_success,
            executor=select_executor(tile),
        )

    def _show_menu(self, parent: QWidget, tile: Tile, position: QPoint) -> None:
        def show_menu(track_ids: list[int]) -> None:
            menu = create_popup_menu(parent)
            self.populate_menu(menu, tile, track_ids)
            menu.popup(position)

        self._read_track_ids(tile, show_menu)
