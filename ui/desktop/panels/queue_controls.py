"""The controls of the "Next up" panel: auto-queue, the discovery level and album mode."""

from PySide6.QtCore import QObject

from engine.engine import Engine
from engine.recommend.settings import DiscoverySettings
from engine.store.types import Topic
from player_ext.settings import is_auto_queue_enabled, set_auto_queue_enabled
from player_ext.state import Capability, PlaybackStatus
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.controls import Slider, Switch
from ui.desktop.widgets.text import escape_tooltip

DISCOVERY_STEPS = 10


class QueueControls(QObject):
    """Creates the three controls and keeps them in sync with the stored settings."""

    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        store_writer: StoreWriter,
        playback: PlaybackService,
    ) -> None:
        super().__init__()
        self._settings = engine.settings
        self._task_runner = task_runner
        self._store_writer = store_writer
        self._playback = playback

        self.auto_queue_switch = Switch("Auto-queue")
        self.auto_queue_switch.clicked.connect(self._save_auto_queue)
        self.discovery_slider = Slider("Dial, from Familiar to Discover", DISCOVERY_STEPS, "dial")
        self.discovery_slider.set_value_silently(DISCOVERY_STEPS // 2)
        self.discovery_slider.setToolTip("From what you know well to what you rarely or never play")
        self.discovery_slider.valueChanged.connect(
            lambda step: self._save_discovery(dial=step / DISCOVERY_STEPS)
        )
        self.albums_switch = Switch("Whole albums")
        self.albums_switch.clicked.connect(lambda enabled: self._save_discovery(albums=enabled))
        self.albums_switch.setToolTip("Queue whole albums, in order")

        revision_poller.subscribe_to_topics((Topic.SETTINGS,), self.load_settings)
        playback.player_switched.connect(self.load_settings)
        playback.changed.connect(self._update_switch_enabled)

    def load_settings(self) -> None:
        player_id = self._playback.player_id

        def read_settings() -> tuple[DiscoverySettings, bool]:
            discovery = self._settings.get_section(DiscoverySettings)
            return discovery, is_auto_queue_enabled(self._settings, player_id)

        def show_settings(result: tuple[DiscoverySettings, bool]) -> None:
            discovery, auto_queue_enabled = result
            self.discovery_slider.set_value_silently(round(discovery.dial * DISCOVERY_STEPS))
            self.albums_switch.setChecked(discovery.albums)
            self.auto_queue_switch.setChecked(auto_queue_enabled)

        # On the write executor, the read is ordered after any pending change to these settings.
        self._task_runner.submit_task(
            read_settings, show_settings, executor=Executor.WRITE, key=self
        )

    def _update_switch_enabled(self) -> None:
        state = self._playback.state
        enabled = Capability.ENQUEUE in state.capabilities or state.status is PlaybackStatus.ABSENT
        if enabled:
            tooltip = "Keep the music going"
        else:
            tooltip = f"{self._playback.player_name} does not let Segue queue"
        self.auto_queue_switch.setEnabled(enabled)
        self.auto_queue_switch.setToolTip(escape_tooltip(tooltip))

    def _save_auto_queue(self, enabled: bool) -> None:
        player_id = self._playback.player_id
        self._store_writer.submit_write(
            lambda: set_auto_queue_enabled(self._settings, player_id, enabled)
        )
        self.load_settings()

    def _save_discovery(self, **changes: object) -> None:
        self._store_writer.submit_write(
            lambda: self._settings.update_section(DiscoverySettings, **changes)
        )
        self.load_settings()
