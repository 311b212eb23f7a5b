"""The output thread: keeps a sink filled from the mixer, and reports what the sink has played."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from PySide6.QtMultimedia import QAudioDevice

from player_ext.builtin.mixer import Mixer
from player_ext.builtin.sinks import ClockSink, DeviceSink, Sink, get_sample_rate, is_device_usable
from player_ext.builtin.source import AudioSource, PlaybackReport

MIN_POLL_SECONDS = 0.01
MAX_POLL_SECONDS = 0.1
REPORT_INTERVAL_SECONDS = 0.5
# A disk that spins up, or a network share, may stall for this long.
STALL_TIMEOUT_SECONDS = 20.0
# Qt reports nothing when PulseAudio's last device is removed: the sink just stops reading.
DEVICE_TIMEOUT_SECONDS = 5.0

_logger = logging.getLogger(__name__)

type Command = Callable[[Renderer], None]


class Renderer:
    """Every method runs on the output thread, as a `Command`.

    A command that names a source is ignored if playback has already passed that source.
    """

    def __init__(self, on_report: Callable[[PlaybackReport], None], device: QAudioDevice) -> None:
        self._on_report = on_report
        self._device = device
        self._volume = 1.0
        self._mixer: Mixer | None = None
        self._sink: Sink | None = None
        self._is_playing = False
        self._seek_id = 0
        self._played_count = 0  # frames of the mixer's output
        self._report_due_at = 0.0  # on the monotonic clock
        self._stalled_seconds = 0.0

    def run_commands(self, commands: SimpleQueue[Command | None]) -> None:
        """Play, and run each of `commands`, until one is None."""
        timeout_seconds: float | None = None
        while True:
            try:
                with suppress(Empty):
                    if (command := commands.get(timeout=timeout_seconds)) is None:
                        break
                    command(self)
                if commands.empty():
                    timeout_seconds = self.update_playback()
            except Exception as error:
                _logger.exception("Audio output failed")
                if self._mixer:
                    self._end_playback(self._mixer, f"The audio output failed: {error!r}")
        self.unload_source()

    def load_source(self, source: AudioSource, position: float) -> None:
        self.unload_source()
        self._mixer = Mixer(source, position, get_sample_rate(self._device))
        self._mixer.volume = self._volume

    def unload_source(self) -> None:
        self._is_playing = False
        self._close_sink()
        if self._mixer:
            self._mixer.close()
            self._mixer = None

    def set_next_source(self, current: AudioSource, source: AudioSource | None) -> None:
        if (mixer := self._mixer) and mixer.current.source is current:
            if mixer.is_next_rendered:
                self._restart_output(mixer)
            mixer.set_next(source)

    def seek_to(self, current: AudioSource, position: float, seek_id: int) -> None:
        self._seek_id = seek_id
        if (mixer := self._mixer) and mixer.current.source is current:
            self._restart_output(mixer, position)

    def set_playing(self, is_playing: bool) -> None:
        self._is_playing = is_playing
        self._stalled_seconds = 0.0
        if self._sink:
            self._sink.set_paused(not is_playing)

    def set_volume(self, amplitude: float) -> None:
        self._volume = amplitude
        if self._mixer:
            self._mixer.volume = amplitude
            if self._sink:
                self._sink.set_volume(self._mixer.get_sink_volume(self._played_count))

    def set_device(self, device: QAudioDevice) -> None:
        """Reopen even an unchanged `device` unless it is playing, as it may have been replugged."""
        is_advancing = self._is_playing and self._stalled_seconds <= 2 * MAX_POLL_SECONDS
        is_same_device = isinstance(self._sink, DeviceSink) and device.id() == self._device.id()
        self._device = device
        if self._mixer and not (is_same_device and is_advancing):
            self._restart_output(self._mixer)

    def _restart_output(self, mixer: Mixer, position: float | None = None) -> None:
        """Discard the buffered frames, and continue from `position` or from the last one played."""
        if position is None:
            buffered_count = self._sink.count_buffered_frames() if self._sink else None
            if buffered_count is not None:
                self._played_count = mixer.frame_count - buffered_count
            position = mixer.get_position(self._played_count)
        self._close_sink()
        mixer.seek_to(position, get_sample_rate(self._device))

    def _close_sink(self) -> None:
        self._played_count = 0
        self._report_due_at = 0.0
        self._stalled_seconds = 0.0
        if sink := self._sink:
            self._sink = None
            sink.close()

    def update_playback(self) -> float | None:
        """Return the seconds until the next update is due, or None if nothing is playing."""
        mixer = self._mixer
        if not (mixer and self._is_playing):
            return None
        if self._sink is None:
            if is_device_usable(self._device):
                self._sink = DeviceSink(self._device, self._volume)
            else:
                self._sink = ClockSink(mixer.sample_rate)
        buffered_count = self._sink.count_buffered_frames()
        is_device_stalled = buffered_count and self._stalled_seconds >= DEVICE_TIMEOUT_SECONDS
        if buffered_count is None or is_device_stalled:
            self._restart_output(mixer)
            self._sink = ClockSink(mixer.sample_rate)
            return MIN_POLL_SECONDS

        played_count = mixer.frame_count - buffered_count
        frame_limit = played_count + self._sink.capacity
        while len(samples := mixer.render_frames(frame_limit - mixer.frame_count)):
            self._sink.write_frames(samples)
        self._sink.set_volume(mixer.get_sink_volume(played_count))
        return self._track_progress(mixer, self._sink, played_count)

    def _track_progress(self, mixer: Mixer, sink: Sink, played_count: int) -> float | None:
        if played_count > self._played_count:
            self._played_count = played_count
            self._stalled_seconds = 0.0
            if time.monotonic() >= self._report_due_at:
                self._send_report(mixer)
        end_frame = mixer.current.end_frame
        if end_frame is not None and played_count >= end_frame:
            if not mixer.is_next_rendered:
                self._end_playback(mixer, mixer.current.decoder.error_message)
                sink.drain_device()
                return None
            mixer.advance_to_next()
            self._send_report(mixer)
            return 0.0
        if self._stalled_seconds >= STALL_TIMEOUT_SECONDS:
            self._end_playback(mixer, "It stalled")
            return None
        # Wake at the end of the source, and before a short buffer is empty.
        remaining_count = (end_frame or mixer.frame_count) - played_count
        delay_seconds = remaining_count / mixer.sample_rate / 2 if played_count else 0.0
        delay_seconds = min(max(delay_seconds, MIN_POLL_SECONDS), MAX_POLL_SECONDS)
        self._stalled_seconds += delay_seconds
        return delay_seconds

    def _end_playback(self, mixer: Mixer, error_message: str) -> None:
        self._is_playing = False
        self._send_report(mixer, has_ended=True, error_message=error_message)

    def _send_report(self, mixer: Mixer, has_ended: bool = False, error_message: str = "") -> None:
        self._report_due_at = time.monotonic() + REPORT_INTERVAL_SECONDS
        report = PlaybackReport(
            mixer.current.source,
            self._seek_id,
            mixer.get_position(self._played_count),
            mixer.current.decoder.duration,
            has_device=isinstance(self._sink, DeviceSink),
            has_ended=has_ended,
            error_message=error_message,
        )
        self._on_report(report)
