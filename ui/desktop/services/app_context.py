"""The composition root: creates the desktop services and connects them to each other."""

from PySide6.QtCore import QSettings

from engine.engine import Engine
from ui.desktop.services.artwork import ArtworkCache
from ui.desktop.services.column_settings import ColumnSettings
from ui.desktop.services.gc_timer import GarbageCollectionTimer
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.mix_model import MixModel
from ui.desktop.services.navigator import Navigator
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.radio import RadioService
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.widgets.icons import set_icon_cache_path


class AppContext:
    """Owns one instance of each service.

    Only the application, the main window and the page factory import this class. Every other
    widget or action receives the services that it uses as constructor parameters.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        # The window layout is specific to this display, so it is not in the store or its backups.
        settings_path = engine.paths.data_directory / "window.ini"
        self.ui_settings = QSettings(str(settings_path), QSettings.Format.IniFormat)
        set_icon_cache_path(engine.paths.cache_directory / "icons.json")
        self.column_settings = ColumnSettings(self.ui_settings)
        self.navigator = Navigator()
        self.notifier = Notifier()
        self.task_runner = TaskRunner()
        self._gc_timer = GarbageCollectionTimer(self.task_runner)
        self.revision_poller = RevisionPoller(engine, self.task_runner)
        self.job_runner = JobRunner(self.task_runner)
        self.track_cache = TrackCache(engine, self.task_runner, self.revision_poller)
        self.artwork_cache = ArtworkCache(engine, self.task_runner)
        self.playback = PlaybackService(engine, self.task_runner, self.notifier)
        self.playlist_model = PlaylistModel(
            engine, self.task_runner, self.revision_poller, self.notifier, self.ui_settings
        )
        self.store_writer = StoreWriter(self.task_runner, self.revision_poller, self.playback)
        self.mix_model = MixModel(engine, self.task_runner, self.revision_poller, self.notifier)
        self.radio = RadioService(
            engine, self.task_runner, self.revision_poller, self.notifier, self.playback
        )

        self.task_runner.failed.connect(self.notifier.report_error)
        self.job_runner.ended.connect(self.revision_poller.poll_revisions)
        self.playback.advanced.connect(self.revision_poller.poll_revisions)

    def close(self) -> None:
        self.revision_poller.close()
        self.job_runner.cancel_jobs()
        self.playback.close()
        self.task_runner.close()
        self.ui_settings.sync()
        self._gc_timer.close()
