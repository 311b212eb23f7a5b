"""The "Next up" panel: the recommendations that auto-queue has queued, followed by others."""

import time
from collections.abc import Callable

from PySide6.QtCore import Qt

from engine.engine import Engine
from engine.recommend.types import FeedbackKind, Recommendation
from player_ext.state import DEFAULT_LOOKAHEAD, QueueEntry
from ui.desktop.panels.panel import RECOMMENDATION_COUNT, RecommendationPanel
from ui.desktop.panels.queue_controls import QueueControls
from ui.desktop.panels.recommendation_list import ENTER_KEYS, RowButton
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.radio import RadioService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import (
    ElidedLabel,
    create_button,
    create_label,
    create_tool_button,
)
from ui.desktop.widgets.layout import STRETCH, create_column, create_row, wrap_layout

MAX_UPCOMING_ENTRIES = 500  # Later queue entries are ignored.


class NextUpPanel(RecommendationPanel):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        store_writer: StoreWriter,
        notifier: Notifier,
        playback: PlaybackService,
        artwork_cache: ArtworkCache,
        track_actions: TrackActions,
        radio: RadioService,
    ) -> None:
        row_buttons = (
            RowButton("Play", "play-fill", ENTER_KEYS, self.play_recommendation),
            RowButton(
                "Add to the queue", "play-list-add-line", (Qt.Key.Key_A,), self._enqueue_track
            ),
            RowButton("Not now", "close-line", (Qt.Key.Key_Delete,), self._snooze_track),
        )
        super().__init__(
            "Next up",
            row_buttons,
            task_runner=task_runner,
            revision_poller=revision_poller,
            artwork_cache=artwork_cache,
            track_actions=track_actions,
        )
        self._engine = engine
        self._notifier = notifier
        self._playback = playback
        self._radio = radio
        self._upcoming: tuple[QueueEntry, ...] = ()
        self.controls = QueueControls(
            engine=engine,
            task_runner=task_runner,
            revision_poller=revision_poller,
            store_writer=store_writer,
            playback=playback,
        )

        heading_row = create_row(
            create_label("Next up", "heading"),
            create_tool_button("Other picks", "refresh-line", self.show_alternatives, 16),
            STRETCH,
            self.controls.auto_queue_switch,
            spacing=4,
        )
        discovery_row = create_row(
            create_label("Familiar", "dim"),
            self.controls.discovery_slider,
            create_label("Discover", "dim"),
            spacing=6,
        )
        discovery_row.addSpacing(8)
        discovery_row.addWidget(self.controls.albums_switch)
        self.radio_label = ElidedLabel(style="strong")
        leave_button = create_button("Leave", radio.leave_radio, "link")
        leave_button.setToolTip("Let auto-queue follow your listening again")
        radio_labels = create_column(
            create_label("Auto-queue follows this radio", "caption"), self.radio_label, spacing=0
        )
        radio_row = create_row(radio_labels, leave_button, margins=(10, 5, 4, 5))
        radio_row.setStretch(0, 1)
        self.radio_banner = wrap_layout(radio_row, "radio")
        self.radio_banner.hide()
        header = create_column(
            heading_row, discovery_row, self.radio_banner, spacing=4, margins=(6, 0, 6, 0)
        )
        self.setLayout(create_column(header, self.list_view, margins=(8, 12, 4, 4)))
        self.empty_state.show_message("Finding what fits…", "")

        radio.changed.connect(self._show_radio)
        playback.advanced.connect(self._handle_track_change)
        playback.player_switched.connect(self.reload_recommendations)
        playback.changed.connect(self._sync_queue)

    def create_query(self) -> Callable[[], list[Recommendation]]:
        engine = self._engine
        refresh_count = self.refresh_count
        upcoming = self._upcoming
        get_request_context = self._playback.get_request_context_provider()

        def run_query() -> list[Recommendation]:
            # Keyed by track id, because in a tiny library a track can be queued more than once.
            auto_queued: dict[int, Recommendation] = {}
            for entry in upcoming:
                if entry.is_recommendation and entry.track:
                    recommendation = Recommendation(entry.track, 0.0, entry.reason)
                    auto_queued.setdefault(entry.track.id, recommendation)
            ranked = engine.recommendations.get_next_up(
                RECOMMENDATION_COUNT,
                at=time.time(),
                queued=[entry.track.id for entry in upcoming if entry.track],
                refresh=refresh_count,
                **get_request_context(),
            )
            pinned = [] if refresh_count else list(auto_queued.values())[:DEFAULT_LOOKAHEAD]
            return [*pinned, *ranked][:RECOMMENDATION_COUNT]

        return run_query

    def show_recommendations(
        self, recommendations: list[Recommendation], user_initiated: bool
    ) -> None:
        super().show_recommendations(recommendations, user_initiated)
        if recommendations:
            self.empty_state.hide()
        else:
            self._task_runner.submit_task(self._engine.search.has_tracks, self._show_empty_state)

    def play_recommendation(self, recommendation: Recommendation) -> None:
        self._withdraw_recommendation(recommendation)
        self._playback.play_now([recommendation.track.id])

    def play_first(self) -> None:
        if self.list_view.recommendations:
            self.play_recommendation(self.list_view.recommendations[0])

    def _show_radio(self) -> None:
        self.radio_label.setText(self._radio.description)
        self.radio_banner.setVisible(self._radio.is_on)
        self.reload_recommendations(user_initiated=True)

    def _show_empty_state(self, has_tracks: bool) -> None:
        if self.list_view.recommendations:
            return
        if self._radio.is_on:
            advice = "Leave it to hear the rest of your music."
            self.empty_state.show_message("Nothing else fits this radio", advice)
        elif has_tracks:
            advice = "Is the drive plugged in? If so, add more music or see Settings › Picks."
            self.empty_state.show_message("Nothing else to pick", advice)
        else:
            self.empty_state.show_message("Nothing to pick from yet", "Add a folder of music.")

    def _enqueue_track(self, recommendation: Recommendation) -> None:
        self._withdraw_recommendation(recommendation)
        self._playback.enqueue_tracks([recommendation.track.id])
        self._notifier.notify_user(f"Queued {recommendation.track.tags.title}")

    def _snooze_track(self, recommendation: Recommendation) -> None:
        self._withdraw_recommendation(recommendation)
        self._track_actions.give_feedback(FeedbackKind.NOT_NOW, [recommendation.track.id])

    def _withdraw_recommendation(self, recommendation: Recommendation) -> None:
        """Hide the row, and remove any entries that auto-queue added for its track."""
        self.list_view.hide_recommendation(recommendation)
        entry_keys = [
            entry.key
            for entry in self._upcoming
            if entry.is_recommendation and entry.track == recommendation.track
        ]
        if entry_keys:
            self._playback.send_command(lambda player: player.remove_entries(entry_keys))

    def _handle_track_change(self) -> None:
        self.refresh_count = 0
        self.reload_recommendations()

    def _sync_queue(self) -> None:
        """If the upcoming entries changed, badge each track with its first position and reload."""
        upcoming = self._playback.state.upcoming[:MAX_UPCOMING_ENTRIES]
        if upcoming == self._upcoming:
            return
        self._upcoming = upcoming
        badges: dict[int, str] = {}
        for position, entry in enumerate(upcoming, 1):
            if entry.track:
                badges.setdefault(entry.track.id, str(position))
        self.list_view.set_badges(badges)
        self.reload_recommendations()
