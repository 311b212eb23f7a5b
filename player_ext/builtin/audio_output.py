"""The UI thread's interface to the output thread, which plays consecutive tracks without a gap."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING

from engine.library.track import Track
from player_ext.builtin.main_thread import MainThreadDispatcher
from player_ext.builtin.source import AudioSource, PlaybackReport, StreamOpener

if TYPE_CHECKING:
    from player_ext.builtin.renderer import Command

CLOSE_TIMEOUT_SECONDS = 3.0


class AudioOutput:
    def __init__(
        self,
        dispatcher: MainThreadDispatcher,
        open_stream: StreamOpener | None,
        on_end: Callable[[str], None],
        on_progress: Callable[[], None] = lambda: None,
        on_transition: Callable[[], None] = lambda: None,
    ) -> None:
        """The callbacks run on the thread of `dispatcher`.

        `on_end` is called when playback stops by itself, with an error message that is empty if
        the track finished. `on_progress` is called when audio starts, and then twice a second.
        `on_transition` is called when the track has finished and the next one is playing.
        """
        self.position = 0.0  # like `duration`, relative to the track's time range
        self.duration: float | None = None
        self.has_device = True
        self._dispatcher = dispatcher
        self._open_stream = open_stream
        self._on_end = on_end
        self._on_progress = on_progress
        self._on_transition = on_transition
        self._source: AudioSource | None = None
        self._next_source: AudioSource | None = None
        self._earlier_next_sources: list[AudioSource] = []  # replaced during the current track
        self._is_playing = False
        self._seek_id = 0
        self._commands: SimpleQueue[Command | None] = SimpleQueue()
        self._thread: threading.Thread | None = None  # Loading the codecs takes time and memory.

    @property
    def is_loaded(self) -> bool:
        return self._source is not None

    def load_track(self, track: Track, position: float, gain: float) -> None:
        """Replace the current track and the next. The output is paused until `start_playback`."""
        if self._thread is None:
            self._thread = threading.Thread(
                target=self._run_renderer, name="audio-output", daemon=True
            )
            self._thread.start()
        source = AudioSource(track, self._open_stream, gain)
        self._set_source(source)
        self._is_playing = False
        self.position = position
        self._commands.put(lambda renderer: renderer.load_source(source, position))

    def set_next_track(
        self, track: Track | None, gain: float = 1.0, crossfade_seconds: float = 0.0
    ) -> None:
        """Set the track that follows the loaded one. Setting the same track keeps its buffer."""
        current = self._source
        previous = self._next_source
        if previous and track and previous.track.uri == track.uri:
            previous.gain = gain
            previous.crossfade_seconds = crossfade_seconds
        elif current and (previous or track):
            source = (
                AudioSource(track, self._open_stream, gain, crossfade_seconds) if track else None
            )
            self._next_source = source
            if previous:
                self._earlier_next_sources.append(previous)
            self._commands.put(lambda renderer: renderer.set_next_source(current, source))

    def unload_track(self) -> None:
        if self._source:
            self._set_source(None)
            self._commands.put(lambda renderer: renderer.unload_source())

    def start_playback(self) -> None:
        self._is_playing = True
        self._commands.put(lambda renderer: renderer.set_playing(True))

    def pause_playback(self) -> None:
        self._is_playing = False
        self._commands.put(lambda renderer: renderer.set_playing(False))

    def seek_to(self, position: float) -> None:
        if source := self._source:
            self.position = position
            self._seek_id += 1
            seek_id = self._seek_id
            self._commands.put(lambda renderer: renderer.seek_to(source, position, seek_id))

    def set_volume(self, amplitude: float) -> None:
        self._commands.put(lambda renderer: renderer.set_volume(amplitude))

    def close(self) -> None:
        self._set_source(None)
        self._commands.put(None)
        if self._thread:
            self._thread.join(CLOSE_TIMEOUT_SECONDS)

    def _set_source(self, source: AudioSource | None) -> None:
        self._source = source
        self._next_source = None
        self._earlier_next_sources.clear()
        self.duration = None

    def _run_renderer(self) -> None:
        try:
            from player_ext.builtin.audio_backend import get_default_device
            from player_ext.builtin.renderer import Renderer
        except ImportError as error:  # A system library, such as libpulse, is not installed.
            self._dispatcher.post_call(partial(self._handle_import_error, error))
            return

        def post_report(report: PlaybackReport) -> None:
            self._dispatcher.post_call(partial(self._handle_report, report))

        renderer = Renderer(post_report, get_default_device())
        self._dispatcher.post_call(self._follow_default_device)
        renderer.run_commands(self._commands)

    def _handle_import_error(self, error: ImportError) -> None:
        self._thread = None
        if self._is_playing:
            self._on_end(f"The audio output failed: {error}")

    def _follow_default_device(self) -> None:
        from PySide6.QtMultimedia import QMediaDevices

        def select_default_device() -> None:
            device = QMediaDevices.defaultAudioOutput()
            self._commands.put(lambda renderer: renderer.set_device(device))

        QMediaDevices(self._dispatcher).audioOutputsChanged.connect(select_default_device)

    def _handle_report(self, report: PlaybackReport) -> None:
        """Commands and reports are asynchronous, so `report` may predate the latest command."""
        if report.source in self._earlier_next_sources:
            # The track finished just as its successor was replaced, so the wrong one has started.
            if self._is_playing:
                self._on_end("")
            return
        is_transition = report.source is self._next_source
        if is_transition:
            self._set_source(report.source)
        elif report.source is not self._source:
            return
        self.duration = report.duration
        if is_transition or report.seek_id == self._seek_id:
            self.position = report.position
        if not report.has_ended:
            self.has_device = report.has_device
        if is_transition:
            self._on_transition()
        elif self._is_playing:  # Otherwise the output reports again when it is resumed.
            if report.has_ended:
                self._on_end(report.error_message)
            else:
                self._on_progress()
