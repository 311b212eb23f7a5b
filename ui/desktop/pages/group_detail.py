"""The page of one album, artist, genre, decade or directory, or of the recently added music."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QButtonGroup, QMenu, QPushButton, QStackedWidget

from engine.engine import Engine
from engine.formatting import format_count
from engine.library.types import Grouping, LibraryGroup, SearchQuery
from ui.desktop.pages.cover_grid import TileSections
from ui.desktop.pages.group_grids import RELOAD_INTERVAL_SECONDS, create_genre_groups
from ui.desktop.pages.page import create_back_button, create_radio_button
from ui.desktop.pages.tile_actions import (
    DEFAULT_SORT_KEYS,
    TileActions,
    create_group_query,
    get_directory_path,
    select_executor,
)
from ui.desktop.pages.tracks import LIBRARY_TOPICS, SortedTracksPage
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.navigator import Navigator
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.columns import ALBUM, TRACK_NUMBER, create_default_columns
from ui.desktop.tracks.cover import CoverWidget
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, create_tool_button
from ui.desktop.widgets.layout import STRETCH
from ui.desktop.widgets.text import join_with_dots

RECENT_GROUP = LibraryGroup(Grouping.RECENT, 0, "Recently added")
RELATED_ARTIST_COUNT = 12
_OVERVIEW_INDEX = 0
_TRACKS_INDEX = 1
_COVER_GROUPINGS = (Grouping.ALBUM, Grouping.ARTIST, Grouping.DIRECTORY)


class GroupPage(SortedTracksPage):
    """Has two views: an overview of tiles and, alone if there are no tiles, the tracks."""

    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        track_cache: TrackCache,
        artwork_cache: ArtworkCache,
        playback: PlaybackService,
        column_settings: ColumnSettings,
        navigator: Navigator,
        track_actions: TrackActions,
        tile_actions: TileActions,
    ) -> None:
        self.group = RECENT_GROUP
        columns = [
            column._replace(is_enabled=lambda: not self._is_album) if column is ALBUM else column
            for column in create_default_columns(track_cache, playback, column_settings)
        ]
        super().__init__(
            "Group",
            [TRACK_NUMBER._replace(is_enabled=lambda: self._is_album), *columns],
            engine=engine,
            task_runner=task_runner,
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self.offer_columns(column_settings)
        self._has_chosen_view = False

        self.sections = TileSections()
        tile_actions.add_sections(
            self.sections, "Folders", "Subgenres", "Albums", "Related artists"
        )
        self.views = QStackedWidget()
        self.views.addWidget(self.sections)
        self.views.addWidget(self.table)
        self._view_buttons = QButtonGroup(self)
        self._back_button = create_back_button(navigator.go_back)
        self._cover = CoverWidget(artwork_cache)
        self._radio_button = create_radio_button(lambda: tile_actions.start_radio(self.group))
        menu = QMenu(self)
        menu.aboutToShow.connect(
            lambda: tile_actions.populate_menu(menu, self.group, self.table.get_ids_from(0))
        )
        self.empty_state = EmptyState(self.table)
        toolbar = (
            self.create_play_button(),
            self._radio_button,
            create_tool_button("More", "more-2-fill", menu),
            STRETCH,
            self._create_view_button("Overview", _OVERVIEW_INDEX),
            self._create_view_button("Tracks", _TRACKS_INDEX),
        )
        self.build_layout(self.views, leading=[self._back_button, self._cover], toolbar=toolbar)

        self.table.row_activated.connect(self._activate_row)
        track_cache.changed.connect(self._update_cover)
        revision_poller.subscribe_to_topics(
            LIBRARY_TOPICS, self._reload_group, self, RELOAD_INTERVAL_SECONDS
        )

    @property
    def _is_album(self) -> bool:
        return self.group.grouping is Grouping.ALBUM

    def show_group(self, group: LibraryGroup) -> None:
        if group != self.group or not self.table.track_model.track_ids:
            self.group = group
            self._has_chosen_view = False
            self.title.setText(group.name)
            self.subtitle.setText("")
            self.table.set_rows([])
            self.table.update_columns()
            self.sections.clear_tiles()
            self._show_view(_TRACKS_INDEX if self._is_album else _OVERVIEW_INDEX)
            self._set_view_buttons_visible(False)
            self._back_button.setVisible(group is not RECENT_GROUP)
            self._radio_button.setVisible(group is not RECENT_GROUP)
            self._cover.setVisible(group.grouping in _COVER_GROUPINGS)
            self._update_cover()
            self.reset_sort_order(DEFAULT_SORT_KEYS[group.grouping])
            self._reload_group()

    def reload_tracks(self) -> None:
        create_query = partial(create_group_query, self._engine, self.group)
        self.load_tracks(create_query, select_executor(self.group))

    def show_track_count(self, track_count: int) -> None:
        group = self.group
        path = get_directory_path(group) if group.uri else ""
        count_text = format_count(track_count, "track")
        self.subtitle.setText(join_with_dots(group.artist, group.year, count_text, path))
        if track_count:
            self.empty_state.hide()
        else:
            self.empty_state.show_message(
                "No tracks here", "Add a folder of music, or drop one here."
            )

    def _create_view_button(self, text: str, view_index: int) -> QPushButton:
        def choose_view() -> None:
            self._has_chosen_view = True
            self._show_view(view_index)

        button = create_button(text, choose_view, "chip")
        button.setCheckable(True)
        self._view_buttons.addButton(button, view_index)
        return button

    def _show_view(self, view_index: int) -> None:
        self.views.setCurrentIndex(view_index)
        self.views.setFocusProxy(self.table if view_index == _TRACKS_INDEX else self.sections)
        self._view_buttons.button(view_index).setChecked(True)

    def _set_view_buttons_visible(self, is_visible: bool) -> None:
        for button in self._view_buttons.buttons():
            button.setVisible(is_visible)

    def _update_cover(self) -> None:
        track = self._track_cache.get_track(self.group.first_track_id)
        self._cover.show_track(track, circular=self.group.grouping is Grouping.ARTIST)

    def _reload_group(self) -> None:
        """Load the tracks and the sections. Related artists come last, as they may be slow."""
        self.reload_tracks()
        self._task_runner.submit_task(
            partial(_read_sections, self._engine, self.group),
            self._show_sections,
            executor=select_executor(self.group),
            key=self.sections,
        )
        self._task_runner.submit_task(
            partial(_read_related_artists, self._engine, self.group),
            lambda artists: self._show_sections({"Related artists": artists}),
            executor=Executor.RECOMMENDATIONS,
            key=self.views,
        )

    def _show_sections(self, tiles_by_title: dict[str, Sequence[LibraryGroup]]) -> None:
        for title, tiles in tiles_by_title.items():
            self.sections.set_tiles(title, tiles)
        has_tiles = any(grid.tiles for grid in self.sections.grids.values())
        self._set_view_buttons_visible(has_tiles)
        is_main_result = "Related artists" not in tiles_by_title
        if is_main_result and not (self._has_chosen_view and has_tiles):
            has_main_tiles = any(tiles_by_title.values())
            self._show_view(_OVERVIEW_INDEX if has_main_tiles else _TRACKS_INDEX)

    def _activate_row(self, row: int) -> None:
        """Play the rest of an album. Elsewhere, play one track and let auto-queue continue."""
        if self._is_album:
            self.play_from_row(row)
        else:
            self.play_row(row)


def _read_sections(engine: Engine, group: LibraryGroup) -> dict[str, Sequence[LibraryGroup]]:
    if group.grouping is Grouping.ALBUM:
        return {}
    if group.grouping is Grouping.DIRECTORY:
        return {"Folders": engine.search.find_directories(SearchQuery(within=group))}
    albums = engine.search.find_groups(Grouping.ALBUM, create_group_query(engine, group))
    if group.grouping is Grouping.ARTIST:  # omit the artist's own name, to leave room for the year
        albums = [
            replace(album, artist="") if album.artist == group.name else album for album in albums
        ]
    if group.grouping is not Grouping.GENRE:
        return {"Albums": albums}
    subgenres = [genre for genre in engine.mixes.list_genres() if group.name in genre.parents]
    return {"Subgenres": create_genre_groups(subgenres), "Albums": albums}


def _read_related_artists(engine: Engine, group: LibraryGroup) -> list[LibraryGroup]:
    if group.grouping is not Grouping.ARTIST:
        return []
    artists = engine.mixes.list_related_artists(group.name, RELATED_ARTIST_COUNT)
    return engine.search.find_track_groups(Grouping.ARTIST, [artist.track.id for artist in artists])
