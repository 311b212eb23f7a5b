"""The Home page: today's mixes, the saved ones, and recently played and added albums."""

import time
from functools import partial

from PySide6.QtWidgets import QMenu

from engine.engine import Engine
from engine.library.types import Grouping, LibraryGroup, SearchQuery
from engine.recommend.types import LOVE_STARS, Energy, MixRequest
from engine.store.types import Topic
from ui.desktop.actions.imports import ImportActions
from ui.desktop.pages.cover_grid import TileSections
from ui.desktop.pages.group_detail import RECENT_GROUP
from ui.desktop.pages.group_grids import RELOAD_INTERVAL_SECONDS
from ui.desktop.pages.page import Page
from ui.desktop.pages.tile_actions import TileActions
from ui.desktop.pages.tracks import LIBRARY_TOPICS, show_no_results
from ui.desktop.services.mix_model import MixModel
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, create_tool_button
from ui.desktop.widgets.layout import STRETCH

RECENT_ALBUM_COUNT = 16  # enough for one row of a wide window
_QUICK_MIXES = {
    "Calm": MixRequest(energy=Energy.CALM),
    "Energetic": MixRequest(energy=Energy.ENERGETIC),
    "Loved": MixRequest(min_rating=LOVE_STARS),
}


class HomePage(Page):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        mix_model: MixModel,
        mix_actions: MixActions,
        tile_actions: TileActions,
        import_actions: ImportActions,
    ) -> None:
        super().__init__("Home")
        self._engine = engine
        self._task_runner = task_runner
        self._mix_model = mix_model

        self.sections = TileSections()
        tile_actions.add_sections(self.sections, "Your mixes")
        tile_actions.add_sections(self.sections, "Recently played", "Recently added", max_rows=1)
        add_button = create_button("Add a folder…", import_actions.choose_music_directory)
        self.empty_state = EmptyState(self.sections, add_button)
        menu = QMenu(self)
        menu.addActions(mix_actions.menu_actions)
        quick_buttons = (
            create_button(text, partial(mix_actions.open_mix, request), "chip")
            for text, request in _QUICK_MIXES.items()
        )
        toolbar = (
            create_button("Build a mix…", mix_actions.ask_mix, "primary", "magic-line"),
            *quick_buttons,
            STRETCH,
        )
        self.build_layout(
            self.sections, create_tool_button("More", "more-2-fill", menu), toolbar=toolbar
        )

        mix_model.changed.connect(self._show_mixes)
        revision_poller.subscribe_to_topics(
            (*LIBRARY_TOPICS, Topic.PLAYS), self._reload_albums, self, RELOAD_INTERVAL_SECONDS
        )
        self._show_mixes()

    def _show_mixes(self) -> None:
        model = self._mix_model
        self.sections.set_tiles(
            "Your mixes", sorted(model.mixes, key=lambda mix: not mix.track_ids)
        )
        is_waiting = not (model.mixes or model.is_current)
        self.subtitle.setText("Making today's mixes…" if is_waiting else "New mixes every day")

    def _reload_albums(self) -> None:
        engine = self._engine

        def read_albums() -> tuple[list[LibraryGroup], list[LibraryGroup], bool]:
            search = engine.search
            return (
                search.find_played_albums(time.time()),
                search.find_groups(Grouping.ALBUM, SearchQuery(within=RECENT_GROUP)),
                search.has_tracks(),
            )

        def show_albums(result: tuple[list[LibraryGroup], list[LibraryGroup], bool]) -> None:
            played_albums, added_albums, has_tracks = result
            self.sections.set_tiles("Recently played", played_albums[:RECENT_ALBUM_COUNT])
            self.sections.set_tiles("Recently added", added_albums[:RECENT_ALBUM_COUNT])
            if widget := self.sections.widget():
                widget.setVisible(has_tracks)
            if has_tracks:
                self.empty_state.hide()
            else:
                show_no_results(self.empty_state, "", "mixes")

        self._task_runner.submit_task(read_albums, show_albums, key=self)
