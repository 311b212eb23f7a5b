"""Buffers that consume samples in real time: an audio device, or a clock if there is none."""

import time
from typing import Protocol

import shiboken6
from PySide6.QtCore import QEventLoop
from PySide6.QtMultimedia import QAudioDevice, QAudioFormat, QAudioSink

from player_ext.builtin.decoder import CHANNEL_COUNT, Samples
from player_ext.builtin.pulseaudio_monitor import connection_monitor

# Qt's audio thread reads this buffer without the GIL, so playback survives a stall of this length
# in every Python thread. Volume, pause and seek do not wait for the buffer.
BUFFER_SECONDS = 2.0
# Qt's maximum. It sizes the audio server's buffer, which by default underruns on a busy CPU.
NATIVE_PERIOD_FRAMES = 4096
DEFAULT_SAMPLE_RATE = 48_000


class Sink(Protocol):
    """Use a sink only on the thread that created it."""

    sample_rate: int
    capacity: int  # in frames

    def count_buffered_frames(self) -> int | None:
        """Return the number of frames written but not yet played, or None if the sink failed."""

    def write_frames(self, samples: Samples) -> None:
        """`samples` must fit in the free part of `capacity`."""

    def set_volume(self, amplitude: float) -> None: ...

    def set_paused(self, is_paused: bool) -> None: ...

    def drain_device(self) -> None:
        """Wait until the frames that have left the buffer have reached the hardware."""

    def close(self) -> None:
        """Discard the buffered frames."""


def get_sample_rate(device: QAudioDevice) -> int:
    return DEFAULT_SAMPLE_RATE if device.isNull() else device.preferredFormat().sampleRate()


def is_device_usable(device: QAudioDevice) -> bool:
    """Call it on the thread that will create the sink."""
    if device.isNull():
        return False
    QEventLoop().processEvents()  # Qt disconnects and reconnects through this thread's events.
    return not connection_monitor.is_connection_lost()


class DeviceSink:
    def __init__(self, device: QAudioDevice, amplitude: float) -> None:
        self.sample_rate = get_sample_rate(device)
        audio_format = QAudioFormat()
        audio_format.setSampleRate(self.sample_rate)
        audio_format.setChannelCount(CHANNEL_COUNT)
        audio_format.setSampleFormat(QAudioFormat.SampleFormat.Float)
        self._event_loop = QEventLoop()  # Qt reports a device error through this thread's events.
        self._sink = QAudioSink(device, audio_format)
        self._sink.setBufferFrameCount(round(BUFFER_SECONDS * self.sample_rate))
        self._sink.setNativePeriodFrameCount(NATIVE_PERIOD_FRAMES)
        self._sink.setVolume(amplitude)
        self._writer = self._sink.start()  # None if the device cannot be opened
        connection_monitor.record_connections()
        self.capacity = self._sink.framesFree()

    def count_buffered_frames(self) -> int | None:
        self._event_loop.processEvents()
        state = self._sink.state()
        if self._writer is None or state == state.StoppedState:
            return None
        return self.capacity - self._sink.framesFree()

    def write_frames(self, samples: Samples) -> None:
        self._writer.write(samples.tobytes())

    def set_volume(self, amplitude: float) -> None:
        self._sink.setVolume(amplitude)

    def set_paused(self, is_paused: bool) -> None:
        if is_paused:
            self._sink.suspend()
        else:
            self._sink.resume()

    def drain_device(self) -> None:
        # Qt offers no way to wait for the audio server, whose buffer it discards even in `stop`.
        time.sleep(2 * NATIVE_PERIOD_FRAMES / self.sample_rate)

    def close(self) -> None:
        self._sink.reset()
        shiboken6.delete(self._sink)
        shiboken6.delete(self._event_loop)


class ClockSink:
    """Discards samples at the rate at which a device would play them."""

    def __init__(self, sample_rate: int) -> None:
        self.sample_rate = sample_rate
        self.capacity = round(BUFFER_SECONDS * sample_rate)
        self._buffered_count = 0.0  # at `_updated_at`
        self._updated_at = time.monotonic()
        self._is_paused = False

    def count_buffered_frames(self) -> int:
        now = time.monotonic()
        played_count = 0 if self._is_paused else (now - self._updated_at) * self.sample_rate
        self._buffered_count = max(self._buffered_count - played_count, 0.0)
        self._updated_at = now
        return round(self._buffered_count)

    def write_frames(self, samples: Samples) -> None:
        self.count_buffered_frames()
        self._buffered_count += len(samples)

    def set_volume(self, amplitude: float) -> None:
        pass

    def set_paused(self, is_paused: bool) -> None:
        self.count_buffered_frames()
        self._is_paused = is_paused

    def drain_device(self) -> None:
        pass

    def close(self) -> None:
        pass
