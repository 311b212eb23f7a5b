"""The page factory and the center of the window. A page is created when it is first opened."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QStackedWidget

from engine.library.types import Grouping, LibraryGroup, SearchQuery
from ui.desktop.actions.exports import ExportActions
from ui.desktop.actions.imports import ImportActions
from ui.desktop.pages.group_detail import RECENT_GROUP, GroupPage
from ui.desktop.pages.group_grids import GenresPage, GroupsPage
from ui.desktop.pages.history import HistoryPage
from ui.desktop.pages.home import HomePage
from ui.desktop.pages.insights import InsightsPage
from ui.desktop.pages.mix import MixPage
from ui.desktop.pages.page import Page, TablePage
from ui.desktop.pages.playlist import PlaylistPage
from ui.desktop.pages.queue import QueuePage
from ui.desktop.pages.tile_actions import TileActions
from ui.desktop.pages.tracks import TracksPage
from ui.desktop.pages.welcome import WelcomePage
from ui.desktop.services.app_context import AppContext
from ui.desktop.services.navigator import Location, MixLocation
from ui.desktop.shell.playlist_actions import PlaylistActions
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.tracks.track_actions import TrackActions


class PageStack(QStackedWidget):
    def __init__(
        self,
        context: AppContext,
        *,
        track_actions: TrackActions,
        import_actions: ImportActions,
        export_actions: ExportActions,
        playlist_actions: PlaylistActions,
        mix_actions: MixActions,
    ) -> None:
        super().__init__()
        self.setObjectName("page")
        self._context = context
        self._track_actions = track_actions
        self._import_actions = import_actions
        self._playlist_actions = playlist_actions
        self._export_actions = export_actions
        self._mix_actions = mix_actions
        self.tile_actions = TileActions(
            engine=context.engine,
            task_runner=context.task_runner,
            track_cache=context.track_cache,
            artwork_cache=context.artwork_cache,
            playback=context.playback,
            navigator=context.navigator,
            radio=context.radio,
            track_actions=track_actions,
            mix_actions=mix_actions,
        )
        search = context.engine.search
        self._pages: dict[str, Page] = {}
        self._page_factories: dict[str, Callable[[], Page]] = {
            "Welcome": self._create_welcome_page,
            "Tracks": self._create_tracks_page,
            "Home": self._create_home_page,
            "Albums": lambda: self._create_groups_page(
                "album", partial(search.find_groups, Grouping.ALBUM)
            ),
            "Artists": lambda: self._create_groups_page(
                "artist", partial(search.find_groups, Grouping.ARTIST)
            ),
            "Folders": lambda: self._create_groups_page("folder", search.find_directories),
            "Genres": self._create_genres_page,
            "Group": self._create_group_page,
            "Mix": self._create_mix_page,
            "Queue": self._create_queue_page,
            "History": self._create_history_page,
            "Insights": self._create_insights_page,
            "Playlist": self._create_playlist_page,
        }

    def get_page(self, name: str) -> Any:
        if name not in self._pages:
            self._pages[name] = self._page_factories[name]()
            self.addWidget(self._pages[name])
        return self._pages[name]

    def show_location(self, location: Location) -> None:
        if isinstance(location, int):
            page = self.get_page("Playlist")
            page.open_playlist(location)
        elif isinstance(location, MixLocation):
            page = self.get_page("Mix")
            page.show_mix(location)
        elif isinstance(location, LibraryGroup) or location == RECENT_GROUP.name:
            page = self.get_page("Group")
            page.show_group(RECENT_GROUP if isinstance(location, str) else location)
        else:
            page = self.get_page(location)
        self.setCurrentWidget(page)

    def get_selected_ids(self) -> list[int]:
        page = self.currentWidget()
        return page.get_selected_ids() if isinstance(page, TablePage) else []

    def move_selection(self, row_offset: int) -> None:
        if isinstance(page := self.currentWidget(), TablePage):
            page.table.move_selection(row_offset)

    def _create_welcome_page(self) -> WelcomePage:
        return WelcomePage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            playback=self._context.playback,
            import_actions=self._import_actions,
        )

    def _create_tracks_page(self) -> TracksPage:
        return TracksPage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            track_cache=self._context.track_cache,
            playback=self._context.playback,
            column_settings=self._context.column_settings,
            track_actions=self._track_actions,
            import_actions=self._import_actions,
        )

    def _create_home_page(self) -> HomePage:
        return HomePage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            mix_model=self._context.mix_model,
            mix_actions=self._mix_actions,
            tile_actions=self.tile_actions,
            import_actions=self._import_actions,
        )

    def _create_groups_page(
        self, noun: str, find_groups: Callable[[SearchQuery], list[LibraryGroup]]
    ) -> GroupsPage:
        return GroupsPage(
            noun,
            find_groups,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            tile_actions=self.tile_actions,
            import_actions=self._import_actions,
        )

    def _create_genres_page(self) -> GenresPage:
        return GenresPage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            tile_actions=self.tile_actions,
        )

    def _create_group_page(self) -> GroupPage:
        return GroupPage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            track_cache=self._context.track_cache,
            artwork_cache=self._context.artwork_cache,
            playback=self._context.playback,
            column_settings=self._context.column_settings,
            navigator=self._context.navigator,
            track_actions=self._track_actions,
            tile_actions=self.tile_actions,
        )

    def _create_mix_page(self) -> MixPage:
        return MixPage(
            track_cache=self._context.track_cache,
            playback=self._context.playback,
            navigator=self._context.navigator,
            track_actions=self._track_actions,
            tile_actions=self.tile_actions,
            mix_actions=self._mix_actions,
            export_actions=self._export_actions,
        )

    def _create_queue_page(self) -> QueuePage:
        return QueuePage(
            notifier=self._context.notifier,
            track_cache=self._context.track_cache,
            playback=self._context.playback,
            track_actions=self._track_actions,
        )

    def _create_history_page(self) -> HistoryPage:
        return HistoryPage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
            store_writer=self._context.store_writer,
            notifier=self._context.notifier,
            track_cache=self._context.track_cache,
            playback=self._context.playback,
            track_actions=self._track_actions,
            import_actions=self._import_actions,
        )

    def _create_insights_page(self) -> InsightsPage:
        return InsightsPage(
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            revision_poller=self._context.revision_poller,
        )

    def _create_playlist_page(self) -> PlaylistPage:
        return PlaylistPage(
            self._playlist_actions.name_action,
            self._playlist_actions.export_action,
            self._playlist_actions.radio_action,
            self._playlist_actions.reorder_action,
            self._playlist_actions.management_actions,
            engine=self._context.engine,
            task_runner=self._context.task_runner,
            playlist_model=self._context.playlist_model,
            column_settings=self._context.column_settings,
            track_cache=self._context.track_cache,
            playback=self._context.playback,
            track_actions=self._track_actions,
        )
