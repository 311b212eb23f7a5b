"""The Tracks page, and its base class: a sortable table of the result of a library query."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtWidgets import QLineEdit

from engine.engine import Engine
from engine.formatting import format_count
from engine.library.track import Track
from engine.library.types import SearchQuery, SortKey
from engine.store.types import Topic
from ui.desktop.actions.imports import ImportActions
from ui.desktop.pages.page import TablePage
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.columns import RATING_TITLE, create_default_columns
from ui.desktop.tracks.model import PREFETCH_ROWS, Column
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, set_accessible_name
from ui.desktop.widgets.icons import get_icon

LIBRARY_TOPICS = (Topic.LIBRARY, Topic.GENERATION)
_MAX_RESTORED_SELECTION = 200


class _SortOrder(NamedTuple):
    column_index: int | None  # None keeps the query's own order
    is_reversed: bool = False  # The default is ascending, except for interest and rating.


class _Result(NamedTuple):
    query: SearchQuery
    track_ids: list[int]
    prefetched_tracks: dict[int, Track]


def _sort_by_rating(
    track_ids: list[int], ratings: Mapping[int, float], ascending: bool
) -> list[int]:
    """Sort stably, with unrated tracks last in both directions."""
    rated_ids = [track_id for track_id in track_ids if track_id in ratings]
    rated_ids.sort(key=lambda track_id: ratings[track_id], reverse=not ascending)
    return rated_ids + [track_id for track_id in track_ids if track_id not in ratings]


def create_search_field() -> QLineEdit:
    field = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
    set_accessible_name(field, "Search")
    field.setObjectName("search")
    field.addAction(get_icon("search-line", "dim"), QLineEdit.ActionPosition.LeadingPosition)
    field.setFixedWidth(200)
    return field


def show_no_results(empty_state: EmptyState, search_text: str, plural_noun: str) -> None:
    if search_text.strip():
        advice = "Try fewer words, or a part of one."
        empty_state.show_message(f"No {plural_noun} match", advice, show_buttons=False)
    else:
        advice = "Add a folder of music, or drop one here."
        empty_state.show_message(f"No {plural_noun} yet", advice)


class SortedTracksPage(TablePage):
    """Subclasses implement `reload_tracks` and `show_track_count`."""

    def __init__(
        self,
        title: str,
        columns: Sequence[Column],
        *,
        engine: Engine,
        task_runner: TaskRunner,
        track_cache: TrackCache,
        playback: PlaybackService,
        track_actions: TrackActions,
    ) -> None:
        super().__init__(
            title, columns, track_cache=track_cache, playback=playback, track_actions=track_actions
        )
        self._engine = engine
        self._task_runner = task_runner
        self._track_cache = track_cache
        self._sort_order = _SortOrder(None)
        self._displayed_request: tuple[SearchQuery, _SortOrder] | None = None
        self.table.horizontalHeader().setSectionsClickable(True)
        self.table.horizontalHeader().sectionClicked.connect(self.sort_by_column)

    def reload_tracks(self) -> None:
        """Call `load_tracks` with the page's query."""
        raise NotImplementedError

    def show_track_count(self, track_count: int) -> None:
        raise NotImplementedError

    def reset_sort_order(self, sort_key: SortKey) -> None:
        """Select the enabled column that has `sort_key`, or else the query's own order."""
        indices = (
            index
            for index, column in enumerate(self.table.track_model.columns)
            if column.sort_key is sort_key and column.is_enabled()
        )
        self._sort_order = _SortOrder(next(indices, None))

    def sort_by_column(self, column_index: int) -> None:
        """Sort by `column_index`, or toggle the direction if it is already the sort column."""
        is_reversed = self._sort_order == _SortOrder(column_index)
        self._sort_order = _SortOrder(column_index, is_reversed)
        self.reload_tracks()

    def load_tracks(
        self, create_query: Callable[[], SearchQuery], executor: Executor = Executor.READ
    ) -> None:
        """Call `create_query` on `executor`, and show its tracks in the current sort order."""
        column_index, is_reversed = self._sort_order
        column = None if column_index is None else self.table.track_model.columns[column_index]
        song_stats = self._track_cache.song_stats
        ratings = self._track_cache.ratings

        def find_track_ids(query: SearchQuery) -> list[int]:
            search = self._engine.search
            if column and column.sort_key:
                query = replace(query, sort=column.sort_key, descending=is_reversed)
            elif column and column.title == RATING_TITLE:
                return _sort_by_rating(search.find_track_ids(query), ratings, is_reversed)
            elif column and song_stats:
                rank_songs = partial(song_stats.argsort_by_interest, ascending=is_reversed)
                return search.find_ranked_track_ids(query, rank_songs)
            return search.find_track_ids(query)

        def read_result() -> _Result:
            query = create_query()
            track_ids = find_track_ids(query)
            return _Result(
                query, track_ids, self._engine.tracks.get_tracks(track_ids[:PREFETCH_ROWS])
            )

        self._task_runner.submit_task(read_result, self._show_result, executor=executor, key=self)
        descending = is_reversed if column and column.sort_key else not is_reversed
        self.table.track_model.set_sort_indicator(column_index, descending)

    def _show_result(self, result: _Result) -> None:
        query, track_ids, prefetched_tracks = result
        self._track_cache.add_tracks(prefetched_tracks)
        request = (query, self._sort_order)
        is_new_request = request != self._displayed_request
        self._displayed_request = request
        selected_ids = set(self.get_selected_ids()[:_MAX_RESTORED_SELECTION])
        self.table.set_rows(track_ids)
        if is_new_request:
            self.table.scrollToTop()
        if selected_ids and not self.table.selectionModel().hasSelection():
            self.table.select_rows(
                [row for row, track_id in enumerate(track_ids) if track_id in selected_ids]
            )
        self.show_track_count(len(track_ids))


class TracksPage(SortedTracksPage):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        track_cache: TrackCache,
        playback: PlaybackService,
        column_settings: ColumnSettings,
        track_actions: TrackActions,
        import_actions: ImportActions,
    ) -> None:
        super().__init__(
            "Tracks",
            create_default_columns(track_cache, playback, column_settings),
            engine=engine,
            task_runner=task_runner,
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self.offer_columns(column_settings)
        self.reset_sort_order(SortKey.ARTIST)

        self.search_field = create_search_field()
        add_button = create_button("Add a folder…", import_actions.choose_music_directory)
        self.empty_state = EmptyState(self.table, add_button)
        self.build_layout(self.table, self.search_field)

        self.search_field.textChanged.connect(self.reload_tracks)
        self.search_field.returnPressed.connect(self._focus_first_result)
        self.table.row_activated.connect(self.play_row)
        revision_poller.subscribe_to_topics(LIBRARY_TOPICS, self.reload_tracks, self)

    def reload_tracks(self) -> None:
        self.load_tracks(partial(SearchQuery, self.search_field.text()))

    def show_track_count(self, track_count: int) -> None:
        self.subtitle.setText(format_count(track_count, "track"))
        if track_count:
            self.empty_state.hide()
        else:
            show_no_results(self.empty_state, self.search_field.text(), "tracks")

    def _focus_first_result(self) -> None:
        self.table.setFocus()
        self.table.selectRow(0)
