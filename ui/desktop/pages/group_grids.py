"""The Albums, Artists, Folders and Genres pages: searchable grids of tiles."""

from collections.abc import Callable, Sequence

from engine.engine import Engine
from engine.formatting import format_count
from engine.library.types import Grouping, LibraryGroup, SearchQuery
from engine.recommend.types import GenreSummary
from ui.desktop.actions.imports import ImportActions
from ui.desktop.pages.cover_grid import CoverGrid, TileSections
from ui.desktop.pages.page import Page
from ui.desktop.pages.tile_actions import TileActions
from ui.desktop.pages.tracks import LIBRARY_TOPICS, create_search_field, show_no_results
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button

RELOAD_INTERVAL_SECONDS = 2


def create_genre_groups(genres: Sequence[GenreSummary]) -> list[LibraryGroup]:
    """Return a group for each of `genres`, largest first."""
    return [
        LibraryGroup(Grouping.GENRE, 0, genre.name, track_count=genre.track_count)
        for genre in sorted(genres, key=lambda genre: -genre.track_count)
    ]


class GroupsPage(Page):
    """Lists the result of `find_groups`, which runs on a worker thread."""

    def __init__(
        self,
        noun: str,
        find_groups: Callable[[SearchQuery], list[LibraryGroup]],
        *,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        tile_actions: TileActions,
        import_actions: ImportActions,
    ) -> None:
        super().__init__(f"{noun.title()}s")
        self._noun = noun
        self._find_groups = find_groups
        self._task_runner = task_runner

        self.grid = tile_actions.create_grid(CoverGrid, self.title.text())
        self.search_field = create_search_field()
        add_button = create_button("Add a folder…", import_actions.choose_music_directory)
        self.empty_state = EmptyState(self.grid, add_button)
        self.build_layout(self.grid, self.search_field)

        self.search_field.textChanged.connect(self.reload_groups)
        self.search_field.returnPressed.connect(self.grid.setFocus)
        revision_poller.subscribe_to_topics(
            LIBRARY_TOPICS, self.reload_groups, self, RELOAD_INTERVAL_SECONDS
        )

    def reload_groups(self) -> None:
        query = SearchQuery(self.search_field.text())

        def show_groups(groups: list[LibraryGroup]) -> None:
            self.grid.set_tiles(groups)
            self.subtitle.setText(format_count(len(groups), self._noun))
            if groups:
                self.empty_state.hide()
            else:
                show_no_results(self.empty_state, query.text, f"{self._noun}s")

        self._task_runner.submit_task(lambda: self._find_groups(query), show_groups, key=self)


class GenresPage(Page):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        tile_actions: TileActions,
    ) -> None:
        super().__init__("Genres")
        self._engine = engine
        self._task_runner = task_runner
        self._genres: list[LibraryGroup] = []
        self._decades: list[LibraryGroup] = []

        self.sections = TileSections()
        tile_actions.add_sections(self.sections, "Decades", "Genres")
        self.search_field = create_search_field()
        self.empty_state = EmptyState(self.sections)
        self.build_layout(self.sections, self.search_field)

        self.search_field.textChanged.connect(self._show_matches)
        revision_poller.subscribe_to_topics(
            LIBRARY_TOPICS, self._reload_groups, self, RELOAD_INTERVAL_SECONDS
        )

    def _reload_groups(self) -> None:
        engine = self._engine

        def read_groups() -> tuple[list[LibraryGroup], list[LibraryGroup]]:
            decades = engine.search.find_groups(Grouping.DECADE, SearchQuery())
            return decades, create_genre_groups(engine.mixes.list_genres())

        def show_groups(result: tuple[list[LibraryGroup], list[LibraryGroup]]) -> None:
            self._decades, self._genres = result
            self._show_matches()

        self._task_runner.submit_task(
            read_groups, show_groups, executor=Executor.RECOMMENDATIONS, key=self
        )

    def _show_matches(self) -> None:
        text = self.search_field.text().strip().casefold()
        decades, genres = (
            [group for group in groups if text in group.name.casefold()]
            for groups in (self._decades, self._genres)
        )
        self.sections.set_tiles("Decades", decades)
        self.sections.set_tiles("Genres", genres)
        self.subtitle.setText(format_count(len(genres), "genre"))
        if decades or genres:
            self.empty_state.hide()
        elif text:
            show_no_results(self.empty_state, text, "genres")
        else:
            advice = "They come from your files' tags, and from the artists that Segue knows."
            self.empty_state.show_message("No genres yet", advice)
