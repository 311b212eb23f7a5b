"""The playback actions, shared by the menu bar, the now-playing bar and the tray icon."""

from PySide6.QtCore import QObject, Signal

from engine.engine import Engine
from engine.store.types import Topic
from player_ext.state import Capability, PlaybackStatus, RepeatMode
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.factories import create_action
from ui.desktop.widgets.icons import get_icon

SEEK_STEP_SECONDS = 10
VOLUME_STEP = 0.05
_NEXT_REPEAT_MODE = {
    RepeatMode.OFF: RepeatMode.ALL,
    RepeatMode.ALL: RepeatMode.ONE,
    RepeatMode.ONE: RepeatMode.OFF,
}


class PlaybackActions(QObject):
    empty_queue_play_requested = Signal()  # Play was triggered while the queue was empty

    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        store_writer: StoreWriter,
        notifier: Notifier,
        playback: PlaybackService,
    ) -> None:
        super().__init__()
        self._engine = engine
        self._task_runner = task_runner
        self._store_writer = store_writer
        self._notifier = notifier
        self._playback = playback
        self.play_pause = create_action("Play", self._toggle_playback, "Space")
        self.stop = create_action(
            "Stop",
            lambda: playback.send_command(lambda player: player.stop_playback()),
            "Ctrl+.",
            "stop-fill",
        )
        self.previous = create_action(
            "Previous",
            lambda: playback.send_command(lambda player: player.skip_to_previous()),
            "Ctrl+Left",
            "skip-back-fill",
        )
        self.next = create_action(
            "Next",
            lambda: playback.send_command(lambda player: player.skip_to_next()),
            "Ctrl+Right",
            "skip-forward-fill",
        )
        self.seek_backward = create_action(
            "Back 10 seconds", lambda: self._seek_by(-SEEK_STEP_SECONDS), "Shift+Left"
        )
        self.seek_forward = create_action(
            "Forward 10 seconds", lambda: self._seek_by(SEEK_STEP_SECONDS), "Shift+Right"
        )
        self.volume_up = create_action(
            "Louder", lambda: self._adjust_volume(VOLUME_STEP), "Ctrl+Up"
        )
        self.volume_down = create_action(
            "Quieter", lambda: self._adjust_volume(-VOLUME_STEP), "Ctrl+Down"
        )
        self.shuffle = create_action(
            "Shuffle", self._toggle_shuffle, "Ctrl+H", "shuffle-line", checkable=True
        )
        self.repeat = create_action("Repeat", self._cycle_repeat_mode, "Ctrl+T", checkable=True)
        self.private_listening = create_action(
            "Private listening", self._save_privacy, "Ctrl+Shift+P", "spy-line", checkable=True
        )
        playback.changed.connect(self._update_actions)
        revision_poller.subscribe_to_topics((Topic.SETTINGS,), self.load_privacy)
        self._update_actions()

    def load_privacy(self) -> None:
        history = self._engine.history
        # On the WRITE executor the read follows the action's own write, so the action shows the
        # stored value even if that write fails.
        self._task_runner.submit_task(
            lambda: history.is_private,
            self.private_listening.setChecked,
            executor=Executor.WRITE,
            key=self,
        )

    def _update_actions(self) -> None:
        state = self._playback.state
        if state.preview_track:
            text = "Stop the preview"
            icon_name = "stop-fill"
        elif state.status is PlaybackStatus.PLAYING:
            text = "Pause"
            icon_name = "pause-fill"
        else:
            text = "Play"
            icon_name = "play-fill"
        self.play_pause.setText(text)
        self.play_pause.setIcon(get_icon(icon_name, "on_accent"))
        self.shuffle.setChecked(state.shuffle)
        self.repeat.setChecked(state.repeat is not RepeatMode.OFF)
        self.repeat.setText(f"Repeat: {state.repeat}")
        self.repeat.setIcon(
            get_icon("repeat-one-line" if state.repeat is RepeatMode.ONE else "repeat-2-line")
        )
        actions_by_capability = {
            Capability.NONE: (self.play_pause, self.stop, self.previous, self.next),
            Capability.SEEK: (self.seek_backward, self.seek_forward),
            Capability.VOLUME: (self.volume_up, self.volume_down),
            Capability.MODES: (self.shuffle, self.repeat),
        }
        is_connected = state.status is not PlaybackStatus.ABSENT
        for capability, actions in actions_by_capability.items():
            for action in actions:
                action.setEnabled(is_connected and capability in state.capabilities)

    def _toggle_playback(self) -> None:
        state = self._playback.state
        if state.preview_track:
            self._playback.send_command(lambda player: player.preview_track(None))
        elif Capability.EDIT_QUEUE in state.capabilities and not state.queue:
            self.empty_queue_play_requested.emit()
        else:
            self._playback.toggle_playback()

    def _seek_by(self, offset_seconds: float) -> None:
        self._playback.send_command(
            lambda player: player.seek_to(max(player.state.estimate_position() + offset_seconds, 0))
        )

    def _adjust_volume(self, delta: float) -> None:
        self._playback.send_command(
            lambda player: player.set_volume(min(max(player.state.volume + delta, 0), 1))
        )

    def _toggle_shuffle(self) -> None:
        self._playback.send_command(lambda player: player.set_shuffle(not player.state.shuffle))

    def _cycle_repeat_mode(self) -> None:
        self._playback.send_command(
            lambda player: player.set_repeat(_NEXT_REPEAT_MODE[player.state.repeat])
        )

    def _save_privacy(self) -> None:
        is_private = self.private_listening.isChecked()
        message = (
            "Private listening: nothing is logged." if is_private else "Plays are logged again."
        )
        self._store_writer.submit_write(
            lambda: self._engine.history.set_private(is_private),
            lambda _: self._notifier.notify_user(message),
        )
        self.load_privacy()
