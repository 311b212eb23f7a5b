"""The background work for a Subsonic server, in the window and in `segue follow subsonic`."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from engine.engine import Engine
from engine.errors import CancelledError, SegueError
from player_ext.state_files import ProcessLock, StateFile
from player_ext.subsonic.errors import AuthenticationError
from player_ext.subsonic.settings import SUBSONIC_ID, ServerStatus, SubsonicSettings
from player_ext.worker import CoalescingWorker

if TYPE_CHECKING:
    from player_ext.subsonic.client import SubsonicClient
    from player_ext.subsonic.play_monitor import PlayMonitor

POLL_INTERVAL_SECONDS = 5.0
SYNC_INTERVAL_SECONDS = 1800.0
SYNC_RETRY_SECONDS = 300.0
MAX_RECONNECT_SECONDS = 60.0
# Servers and firewalls block a client that repeats a wrong password.
AUTHENTICATION_RETRY_SECONDS = 1800.0
SHORT_LISTING_MESSAGE = "The Subsonic server listed only part of its songs. The rest are kept."

_logger = logging.getLogger(__name__)


class SubsonicService:
    """Syncs the library, logs other clients' plays and publishes mixes.

    It opens no connection, and imports no HTTP library, until the settings name a server. One
    process does the work, and another takes over when it quits. The callbacks receive one-line
    messages that name no track, on any thread.
    """

    def __init__(
        self,
        engine: Engine,
        on_error: Callable[[str], None],
        on_status: Callable[[str], None] = _logger.info,
        is_read_only: bool = False,
    ) -> None:
        self._is_read_only = is_read_only
        self._engine = engine
        self._on_error = on_error
        self._on_status = on_status
        self._closed = threading.Event()
        self._process_lock = ProcessLock(engine.paths, SUBSONIC_ID, "service")
        self._status_file = StateFile(engine.paths, SUBSONIC_ID, ServerStatus)
        self._login_key: object = None
        self._client: SubsonicClient | None = None
        self._monitor: PlayMonitor | None = None
        self._connection_problem: str | None = None  # None until the first attempt
        self._sync_problem = ""
        self._is_synced = False
        self._published_key: object = None
        self._retry_seconds = POLL_INTERVAL_SECONDS
        # Monotonic times.
        self._next_login_at = 0.0
        self._next_sync_at = 0.0
        self._poll_worker = CoalescingWorker("subsonic", self._run_poll, self._report_failure)
        self._sync_worker = CoalescingWorker("subsonic-sync", self._run_sync, self._report_failure)

    @property
    def is_idle(self) -> bool:
        return self._poll_worker.is_idle and self._sync_worker.is_idle

    def request_poll(self) -> None:
        """Start the service, or make it apply changed settings now."""
        self._poll_worker.request_run()

    def close(self) -> None:
        self._closed.set()
        self._sync_worker.close(timeout_seconds=0.5)
        self._poll_worker.close(timeout_seconds=0.5)

    def _run_poll(self) -> float | None:
        if self._closed.is_set():
            self._close_client()
            self._process_lock.release_lock()
            return None
        settings = self._engine.settings.get_section(SubsonicSettings)
        if settings.login_key != self._login_key:
            self._login_key = settings.login_key
            self._close_client()
            self._connection_problem = None
            self._next_login_at = 0.0
            self._next_sync_at = 0.0
        if not settings.url:
            self._process_lock.release_lock()
        elif time.monotonic() >= self._next_login_at and self._process_lock.try_acquire():
            with suppress(CancelledError):
                self._poll_server(settings)
        return POLL_INTERVAL_SECONDS

    def _poll_server(self, settings: SubsonicSettings) -> None:
        try:
            (self._monitor or self._connect_to_server(settings)).poll_server()
        except SegueError as error:
            self._close_client()
            self._retry_seconds = min(2 * self._retry_seconds, MAX_RECONNECT_SECONDS)
            is_rejected = isinstance(error, AuthenticationError)
            delay_seconds = AUTHENTICATION_RETRY_SECONDS if is_rejected else self._retry_seconds
            self._next_login_at = time.monotonic() + delay_seconds
            self._set_connection_problem(str(error), settings)
        else:
            self._retry_seconds = POLL_INTERVAL_SECONDS
            self._set_connection_problem("", settings)
            self._sync_worker.request_run()

    def _connect_to_server(self, settings: SubsonicSettings) -> PlayMonitor:
        from player_ext.subsonic.account import detect_play_evidence, open_client
        from player_ext.subsonic.play_monitor import PlayMonitor

        self._client = open_client(self._engine, settings)
        evidence = detect_play_evidence(self._client)
        if evidence != settings.play_evidence:  # The server was upgraded.
            self._engine.settings.update_section(SubsonicSettings, play_evidence=evidence)
        self._monitor = PlayMonitor(self._engine, self._client, evidence)
        return self._monitor

    def _close_client(self) -> None:
        if self._client:
            self._client.close()
        self._client = None
        self._monitor = None

    def _set_connection_problem(self, problem: str, settings: SubsonicSettings) -> None:
        if problem == self._connection_problem:
            return
        self._connection_problem = problem
        self._status_file.write_state(ServerStatus(problem, settings.connected_at))
        if problem:
            self._on_error(problem)
        else:
            evidence = self._engine.settings.get_section(SubsonicSettings).play_evidence
            self._on_status(f"Found the Subsonic server at {settings.url}. {evidence.description}")

    def _run_sync(self) -> None:
        monitor = self._monitor
        if self._closed.is_set() or not monitor:
            return
        settings = self._engine.settings.get_section(SubsonicSettings)
        try:
            if time.monotonic() >= self._next_sync_at:
                self._sync_library(settings, monitor)
            if self._is_synced and settings.publishes_mixes and not self._is_read_only:
                self._publish_mixes(settings)
        except CancelledError:
            return
        except SegueError as error:
            self._is_synced = False
            self._next_sync_at = min(self._next_sync_at, time.monotonic() + SYNC_RETRY_SECONDS)
            self._set_sync_problem(str(error))

    def _sync_library(self, settings: SubsonicSettings, monitor: PlayMonitor) -> None:
        from player_ext.subsonic.account import open_client
        from player_ext.subsonic.library_sync import LibrarySync

        # Set first, so that a change of account during the sync can reset it.
        self._next_sync_at = time.monotonic() + SYNC_INTERVAL_SECONDS
        self._is_synced = False
        with closing(open_client(self._engine, settings)) as client:
            report = LibrarySync(self._engine, client).sync_library(
                self._raise_if_closed, lambda: monitor.playing_ids
            )
        # Without songs every mix would be empty, and so deleted from the server.
        self._is_synced = report.song_count > 0
        self._published_key = None  # The server may have gained or lost songs of a mix.
        self._set_sync_problem("" if report.is_complete else SHORT_LISTING_MESSAGE)

    def _publish_mixes(self, settings: SubsonicSettings) -> None:
        from player_ext.subsonic.account import open_client
        from player_ext.subsonic.publishing import PlaylistPublisher

        saved_mixes = self._engine.saved_mixes
        now = time.time()
        # Read before the mixes, so that a concurrent change is published by the next run.
        revision_key = saved_mixes.get_revision_key(now)
        if revision_key != self._published_key:
            self._published_key = revision_key
            mixes = saved_mixes.get_track_ids_by_name(now)
            with closing(open_client(self._engine, settings)) as client:
                PlaylistPublisher(self._engine, client).publish_mixes(mixes)

    def _set_sync_problem(self, problem: str) -> None:
        if problem and problem not in (self._sync_problem, self._connection_problem):
            self._on_error(problem)
        self._sync_problem = problem

    def _raise_if_closed(self, stage: str, completed: int, total: int | None, /) -> None:
        if self._closed.is_set():
            raise CancelledError

    def _report_failure(self, error: Exception) -> None:
        cause = error if isinstance(error, SegueError | OSError) else type(error).__name__
        self._on_error(f"Could not follow the Subsonic server: {cause}")
