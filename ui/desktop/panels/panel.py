"""The base class of both panels: a recommendation list that reloads when its inputs change."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QPushButton, QWidget

from engine.recommend.types import Recommendation
from engine.store.types import Topic
from ui.desktop.panels.recommendation_list import RecommendationList, RowButton
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.icons import RADIO_ICON

RECOMMENDATION_COUNT = 10
_MODEL_INPUT_TOPICS = (Topic.PLAYS, Topic.GENERATION, Topic.MODELS)
_USER_INPUT_TOPICS = (Topic.FEEDBACK, Topic.RATINGS, Topic.SETTINGS)
# These change continuously during a scan, so the reloads that they trigger are rate-limited.
_THROTTLED_TOPICS = (Topic.LIBRARY, Topic.SOUND, Topic.TOTALS)


class RecommendationPanel(QWidget):
    """Subclasses implement `create_query` and lay out `list_view`."""

    first_query_ended = Signal()

    def __init__(
        self,
        name: str,
        row_buttons: Sequence[RowButton],
        *empty_state_buttons: QPushButton,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        artwork_cache: ArtworkCache,
        track_actions: TrackActions,
    ) -> None:
        super().__init__()
        self._task_runner = task_runner
        self._track_actions = track_actions
        self._is_started = False
        self._has_deferred_reload = False
        self._is_reload_user_initiated = False
        self.refresh_count = 0  # How many times the user has asked for alternatives.
        radio_button = RowButton(
            "Start radio",
            RADIO_ICON,
            (Qt.Key.Key_R,),
            lambda recommendation: track_actions.start_radio([recommendation.track.id]),
        )
        self.list_view = RecommendationList(
            name, artwork_cache, [row_buttons[0], radio_button, *row_buttons[1:]]
        )
        self.list_view.customContextMenuRequested.connect(self._show_context_menu)
        self.empty_state = EmptyState(self.list_view, *empty_state_buttons)

        subscribe = revision_poller.subscribe_to_topics
        subscribe(_MODEL_INPUT_TOPICS, self.reload_recommendations)
        subscribe(_USER_INPUT_TOPICS, lambda: self.reload_recommendations(user_initiated=True))
        subscribe(_THROTTLED_TOPICS, self.reload_recommendations, min_interval_seconds=20)
        subscribe(_THROTTLED_TOPICS, self._reload_if_incomplete, min_interval_seconds=2)

    def start(self) -> None:
        """Begin loading. Call this once the window is shown: the recommender is slow to start."""

        def end_first_query() -> None:
            self._is_started = True
            if self._has_deferred_reload:
                self.reload_recommendations()
            self.first_query_ended.emit()

        def show_result(recommendations: list[Recommendation]) -> None:
            self.show_recommendations(recommendations, user_initiated=True)
            end_first_query()

        def report_error(error: BaseException) -> None:
            self._task_runner.failed.emit(error)
            end_first_query()

        # Reloads wait for this query. Superseding it would discard its slow result.
        self._has_deferred_reload = False
        self._task_runner.submit_task(
            self.create_query(),
            show_result,
            executor=Executor.RECOMMENDATIONS,
            on_error=report_error,
        )

    def create_query(self) -> Callable[[], list[Recommendation]]:
        """Capture the current inputs, and return a function to run on a worker thread."""
        raise NotImplementedError

    def show_recommendations(
        self, recommendations: list[Recommendation], user_initiated: bool
    ) -> None:
        self.list_view.set_recommendations(recommendations, user_initiated)

    def reload_recommendations(self, user_initiated: bool = False) -> None:
        """Run the query. If `user_initiated`, the rows update even while under the pointer."""

        def show_result(recommendations: list[Recommendation]) -> None:
            was_user_initiated = self._is_reload_user_initiated
            self._is_reload_user_initiated = False
            self.show_recommendations(recommendations, was_user_initiated)

        # The flag persists until a result arrives, because a later query may supersede this one.
        self._is_reload_user_initiated |= user_initiated
        if self._is_started:
            self._task_runner.submit_task(
                self.create_query(), show_result, executor=Executor.RECOMMENDATIONS, key=self
            )
        else:
            self._has_deferred_reload = True

    def show_alternatives(self) -> None:
        self.refresh_count += 1
        self.reload_recommendations(user_initiated=True)

    def get_selected_ids(self) -> list[int]:
        index = self.list_view.currentIndex()
        return [self.list_view.recommendations[index.row()].track.id] if index.isValid() else []

    def _reload_if_incomplete(self) -> None:
        if len(self.list_view.recommendations) < RECOMMENDATION_COUNT:
            self.reload_recommendations()

    def _show_context_menu(self, position: QPoint) -> None:
        if (index := self.list_view.indexAt(position)).isValid():
            track = self.list_view.recommendations[index.row()].track
            menu = self._track_actions.create_context_menu([track.id], self)
            menu.popup(self.list_view.viewport().mapToGlobal(position))
