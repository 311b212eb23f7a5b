"""The "Continue this playlist" panel: recommendations for the most recently opened playlist."""

import time
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QDragEnterEvent, QDropEvent

from engine.engine import Engine
from engine.playlists.playlist import Playlist
from engine.recommend.types import FeedbackKind, Recommendation, describe_shortfall
from player_ext.state import Capability
from ui.desktop.actions.imports import ImportActions
from ui.desktop.dialogs.length import ask_target_length
from ui.desktop.panels.panel import RECOMMENDATION_COUNT, RecommendationPanel
from ui.desktop.panels.recommendation_list import ENTER_KEYS, RowButton
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.navigator import MixLength
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import DRAFT_ID, PlaylistModel
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.tracks.drag_drop import decode_track_ids, get_dropped_paths, has_track_ids
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.factories import ElidedLabel, create_button, create_tool_button
from ui.desktop.widgets.layout import create_column, create_row, wrap_layout

QWIDGETSIZE_MAX = 2**24 - 1  # Qt's value for "no maximum size".


class ContinuationPanel(RecommendationPanel):
    playlist_changed = Signal()

    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        notifier: Notifier,
        playback: PlaybackService,
        playlist_model: PlaylistModel,
        artwork_cache: ArtworkCache,
        track_actions: TrackActions,
        import_actions: ImportActions,
    ) -> None:
        row_buttons = (
            RowButton("Listen", "headphone-line", ENTER_KEYS, self._preview_track),
            RowButton("Add to the playlist", "add-line", (Qt.Key.Key_A,), self._accept_track),
            RowButton(
                "Not for this playlist", "close-line", (Qt.Key.Key_Delete,), self._reject_track
            ),
        )
        super().__init__(
            "Continue this playlist",
            row_buttons,
            create_button("Continue the queue", track_actions.continue_queue),
            task_runner=task_runner,
            revision_poller=revision_poller,
            artwork_cache=artwork_cache,
            track_actions=track_actions,
        )
        self._engine = engine
        self._notifier = notifier
        self._playback = playback
        self._playlist_model = playlist_model
        self._import_actions = import_actions
        self.playlist: Playlist | None = None
        self._requested_playlist_id: int | None = None

        self.name_label = ElidedLabel(style="dim")
        fill_button = create_button("Fill…", self.ask_length, "chip")
        fill_button.setToolTip("Add picks until the playlist is as long as you want")
        refresh_button = create_tool_button(
            "Other picks", "refresh-line", self.show_alternatives, 16
        )
        add_all_button = create_button("Add all", self.add_all, "chip")
        self._toolbar = wrap_layout(
            create_row(refresh_button, fill_button, add_all_button, spacing=4)
        )
        heading = ElidedLabel("Continue this playlist", "heading")
        name_row = create_row(self.name_label, self._toolbar)
        name_row.setStretch(0, 1)
        header = create_column(heading, name_row, spacing=0, margins=(6, 0, 6, 0))
        self.setLayout(create_column(header, self.list_view, margins=(8, 10, 4, 4)))
        self.setAcceptDrops(True)

        playlist_model.changed.connect(self._sync_playlist)
        playback.changed.connect(self._update_preview_badge)
        self._show_playlist()

    def open_playlist(self, playlist_id: int | None) -> None:
        if playlist_id != self._requested_playlist_id:
            self._requested_playlist_id = playlist_id
            self.refresh_count = 0
        self._sync_playlist()

    def create_query(
        self,
        count: int | None = RECOMMENDATION_COUNT,
        seconds: float | None = None,
        related_only: bool = False,
    ) -> Callable[[], list[Recommendation]]:
        """Return a query for `count` tracks, or for tracks with a total duration of `seconds`."""
        playlist = self.playlist
        if not playlist or not playlist.track_ids:
            return list
        engine = self._engine
        refresh_count = self.refresh_count
        is_draft = playlist.id == DRAFT_ID
        rejected_ids = list(self._playlist_model.rejected_for_draft) if is_draft else []
        return lambda: engine.recommendations.continue_playlist(
            engine.tracks.resolve_merged_ids(playlist.track_ids),
            count,
            at=time.time(),
            owner=playlist.owner,
            playlist_id=playlist.id or None,
            seconds=seconds,
            related_only=related_only,
            rejected=rejected_ids,
            refresh=refresh_count,
        )

    def show_recommendations(
        self, recommendations: list[Recommendation], user_initiated: bool
    ) -> None:
        super().show_recommendations(recommendations, user_initiated or not recommendations)
        self._toolbar.setVisible(bool(recommendations))
        if recommendations:
            self.empty_state.hide()
        elif not self.playlist:
            advice = "Open a playlist, or drop tracks or a file here."
            self.empty_state.show_message("What belongs in it?", advice)
        elif not self.playlist.track_ids:
            advice = "Drop it here, and Segue finds more."
            self.empty_state.show_message("Start with one track", advice, show_buttons=False)
        else:
            advice = "Add more music, or loosen the exclusions."
            self.empty_state.show_message("Nothing else fits", advice, show_buttons=False)

    def add_all(self) -> None:
        self._append_tracks(self.playlist, list(self.list_view.recommendations))

    def ask_length(self) -> None:
        ask_target_length(self, self._fill_playlist)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        mime_data = event.mimeData()
        event.setAccepted(has_track_ids(mime_data) or bool(get_dropped_paths(mime_data)))

    def dropEvent(self, event: QDropEvent) -> None:
        mime_data = event.mimeData()
        if paths := get_dropped_paths(mime_data):
            self._import_actions.continue_files(paths)
        elif self.playlist and not self.playlist.entries:
            self._playlist_model.append_tracks(self.playlist.id, decode_track_ids(mime_data))
        else:
            self._track_actions.continue_tracks(decode_track_ids(mime_data))

    def _fill_playlist(self, target: MixLength) -> None:
        """Append recommendations until the playlist has the length `target`."""
        playlist = self.playlist
        track_ids = playlist.track_ids if playlist else []

        def compute_shortfall() -> float:
            if target.seconds:
                return target.seconds - self._engine.search.get_total_duration(track_ids)
            return (target.track_count or 0) - len(track_ids)

        def request_tracks(shortfall: float) -> None:
            if shortfall <= 0:
                self._notifier.notify_user("The playlist is already that long.")
            elif self.playlist == playlist:
                count, seconds = (None, shortfall) if target.seconds else (int(shortfall), None)

                def append_tracks(recommendations: list[Recommendation]) -> None:
                    message = describe_shortfall(recommendations, count, seconds)
                    if message and not recommendations:
                        self._notifier.notify_user(message)
                    self._append_tracks(playlist, recommendations, message)

                self._task_runner.submit_task(
                    self.create_query(count, seconds, related_only=True),
                    append_tracks,
                    executor=Executor.RECOMMENDATIONS,
                )

        self._task_runner.submit_task(compute_shortfall, request_tracks)

    def _sync_playlist(self) -> None:
        """Read the requested playlist from the model, and reload if it differs."""
        playlist_id = self._requested_playlist_id
        playlist = None if playlist_id is None else self._playlist_model.playlists.get(playlist_id)
        if playlist != self.playlist:
            self.playlist = playlist
            self._show_playlist()
            self.playlist_changed.emit()
            self.reload_recommendations(user_initiated=True)

    def _show_playlist(self) -> None:
        self.name_label.setText(self.playlist.name if self.playlist else "")
        self.name_label.setVisible(bool(self.playlist))
        # Without a playlist, the panel shrinks to leave the space to Next up.
        collapsed_height = 8 * self.fontMetrics().height()
        self.setMaximumHeight(QWIDGETSIZE_MAX if self.playlist else collapsed_height)
        if not self.playlist:
            self.show_recommendations([], user_initiated=True)
        elif not self.list_view.recommendations:
            self.empty_state.show_message("Finding what fits…", "", show_buttons=False)

    def _append_tracks(
        self,
        playlist: Playlist | None,
        recommendations: list[Recommendation],
        note: str | None = None,
    ) -> None:
        if playlist:
            track_ids = [recommendation.track.id for recommendation in recommendations]
            self._playlist_model.append_tracks(playlist.id, track_ids, note)

    def _accept_track(self, recommendation: Recommendation) -> None:
        self.list_view.hide_recommendation(recommendation)
        self._append_tracks(self.playlist, [recommendation])

    def _reject_track(self, recommendation: Recommendation) -> None:
        track = recommendation.track
        kind = FeedbackKind.NOT_FOR_PLAYLIST
        self.list_view.hide_recommendation(recommendation)
        if self.playlist and self.playlist.id != DRAFT_ID:
            self._track_actions.give_feedback(kind, [track.id], self.playlist.id)
            return

        # Feedback needs a stored playlist, so a draft's rejections are kept in memory.
        rejected_ids = self._playlist_model.rejected_for_draft

        def undo_rejection() -> None:
            rejected_ids.remove(track.id)
            self.reload_recommendations(user_initiated=True)

        rejected_ids.append(track.id)
        self._notifier.notify_undoable(f"{kind.label}: {track.tags.title}", undo_rejection)
        self.reload_recommendations()

    def _preview_track(self, recommendation: Recommendation) -> None:
        """Toggle a preview of the track, or play it if the player has no previews."""
        track = recommendation.track
        state = self._playback.state
        if Capability.PREVIEW in state.capabilities:
            next_preview = None if state.preview_track == track else track
            self._playback.send_command(lambda player: player.preview_track(next_preview))
        else:
            self._playback.play_now([track.id])

    def _update_preview_badge(self) -> None:
        track = self._playback.state.preview_track
        self.list_view.set_badges({track.id: "♪"} if track else {})
