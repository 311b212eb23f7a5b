"""Decodes a source on its own thread, exact to the sample and ahead of playback."""

import logging
import math
import re
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import chain, groupby
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from engine.errors import SegueError
from player_ext.builtin.source import AudioSource
from player_ext.builtin.truncation import is_ogg_truncated, read_declared_duration

CHANNEL_COUNT = 2
CHUNK_SECONDS = 0.5
# PyAV releases the GIL several times per packet, so a busy thread can slow decoding below real
# time for a while. This buffer also covers a slow disk or server, and must exceed any crossfade.
READ_AHEAD_SECONDS = 20.0
# A lossy decoder needs the preceding packets to produce correct samples after a seek.
PREROLL_SECONDS = 0.5
# An error after this fraction of the duration is ignored. Many intact files end in a tag that the
# decoder rejects.
COMPLETION_FRACTION = 0.95
# A container's duration may include the encoder's delay and padding.
DURATION_TOLERANCE_SECONDS = 0.25
TRUNCATED_MESSAGE = "It is cut short or damaged"
NO_AUDIO_MESSAGE = "It holds no audio"

_OPEN_OPTIONS = {
    # FFmpeg detects formats by content, and would follow a playlist that is named like a song.
    "protocol_whitelist": "none",
    "format_whitelist": (
        "aac,ac3,aiff,amr,ape,asf,au,caf,dsf,dts,dtshd,eac3,flac,iff,loas,matroska,mlp,mov,mp3,"
        "mpc,mpc8,ogg,oma,shn,tak,truehd,tta,w64,wav,wv"
    ),
}
_READ_SIZE = 2**16
_HEADERLESS_FORMATS = frozenset({"aac", "ac3", "amr", "dts", "eac3", "loas", "oma"})
# The iTunSMPB tag, in hexadecimal: zero, the delay, the padding and the original sample count.
_ITUNES_SAMPLE_COUNT = re.compile(r"\s*(?:[0-9a-f]{8} ){3}([0-9a-f]{16})", re.IGNORECASE)

_logger = logging.getLogger(__name__)

type Samples = NDArray[np.float32]  # with shape [frame, channel]


class Chunk(NamedTuple):
    samples: Samples
    sample_rate: int

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate


class Decoder:
    """The methods never wait for I/O. The source is opened once, at the first `seek_to`."""

    def __init__(self, source: AudioSource) -> None:
        self.duration: float | None = None  # of the source's time range, once it is open
        self.is_finished = False  # whether the last chunk has been buffered
        self.error_message = ""  # why the chunks end early; set before `is_finished`
        self._source = source
        self._chunks: deque[Chunk] = deque()
        self._condition = threading.Condition()
        self._requested_position: float | None = None
        self._is_closed = False
        # A daemon thread, because an unresponsive drive or server can block it indefinitely.
        self._thread = threading.Thread(target=self._run_loop, name="audio-decoder", daemon=True)

    @property
    def is_started(self) -> bool:
        return self._thread.ident is not None

    @property
    def buffered_seconds(self) -> float:
        with self._condition:
            return sum(chunk.seconds for chunk in self._chunks)

    def seek_to(self, position: float) -> None:
        """Discard the buffer, and decode from `position` seconds into the time range."""
        with self._condition:
            self._chunks.clear()
            self._requested_position = position
            self.is_finished = False
            self.error_message = ""
            self._condition.notify()
        if not self.is_started:
            self._thread.start()

    def take_chunk(self) -> Chunk | None:
        with self._condition:
            self._condition.notify()
            return self._chunks.popleft() if self._chunks else None

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify()

    def _is_interrupted(self) -> bool:
        return self._is_closed or self._requested_position is not None

    def _wait_for_request(self) -> float | None:
        """Return the next position to decode from, or None once the decoder is closed."""
        with self._condition:
            self._condition.wait_for(self._is_interrupted)
            position = self._requested_position
            self._requested_position = None
            return None if self._is_closed else position

    def _run_loop(self) -> None:
        file: BinaryIO | None = None
        while (position := self._wait_for_request()) is not None:
            error_message = ""
            try:
                file = file or self._source.open_file()
                with closing(self._decode_file(file, position)) as chunks:
                    self._buffer_chunks(chunks)
            except Exception as error:
                error_message = _describe_error(error)
            with self._condition:
                if not self._is_interrupted():
                    self.error_message = error_message
                    self.is_finished = True
        if file:
            file.close()

    def _buffer_chunks(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            with self._condition:
                self._condition.wait_for(
                    lambda: self._is_interrupted() or self.buffered_seconds < READ_AHEAD_SECONDS
                )
                if self._is_interrupted():
                    return
                self._chunks.append(chunk)

    def _decode_file(self, file: BinaryIO, position: float) -> Generator[Chunk]:
        """Yield the rest of the time range. Raise `SegueError` if too much of it is missing."""
        file.seek(0)
        with av.open(file, "r", options=_OPEN_OPTIONS, buffer_size=_READ_SIZE) as container:
            if not container.streams.audio:
                raise SegueError(NO_AUDIO_MESSAGE)
            stream = container.streams.audio[0]
            start, range_end = self._source.time_range
            file_duration = _get_duration(container, stream)
            end = range_end or file_duration
            self.duration = end - start if end and end > start else None
            if position and file_duration and start + position >= file_duration:
                _validate_file_end(file, container.format.name, file_duration)
                return
            decoded_seconds = 0.0
            limit = min(range_end or math.inf, _get_unpadded_duration(container, stream))
            for chunk in _decode_range(container, stream, start + position, limit):
                decoded_seconds += chunk.seconds
                yield chunk
            if not position and not decoded_seconds:
                raise SegueError(TRUNCATED_MESSAGE if start else NO_AUDIO_MESSAGE)
            if self.duration and (range_end or _has_exact_duration(container, stream)):
                _validate_duration(position + decoded_seconds, self.duration)
            if not range_end:
                _validate_file_end(file, container.format.name, start + position + decoded_seconds)


def _validate_duration(actual_seconds: float, expected_seconds: float) -> None:
    if actual_seconds < COMPLETION_FRACTION * expected_seconds - DURATION_TOLERANCE_SECONDS:
        raise SegueError(TRUNCATED_MESSAGE)


def _validate_file_end(file: BinaryIO, format_name: str, end_seconds: float) -> None:
    """Raise `SegueError` if `file`, whose audio ends at `end_seconds`, is truncated."""
    if format_name == "ogg" and is_ogg_truncated(file):
        raise SegueError(TRUNCATED_MESSAGE)
    _validate_duration(end_seconds, read_declared_duration(file, format_name))


def _describe_error(error: Exception) -> str:
    if isinstance(error, av.InvalidDataError | av.EOFError | av.ArgumentError):
        return "It is damaged, or is not an audio file"
    if isinstance(error, av.FFmpegError | OSError):
        return (error.strerror or str(error) or type(error).__name__).rstrip(".")
    if isinstance(error, SegueError):
        return str(error).rstrip(".")
    _logger.error("Decoding failed", exc_info=error)
    return f"Decoding failed: {error!r}"


def _get_duration(container: InputContainer, stream: AudioStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration / av.time_base if container.duration else None


def _has_exact_duration(container: InputContainer, stream: AudioStream) -> bool:
    """Return False if FFmpeg estimated the duration from the bit rate."""
    if container.format.name == "mp3":
        return bool(stream.start_time)  # the encoder delay, which only a Xing header provides
    return container.format.name not in _HEADERLESS_FORMATS


def _get_unpadded_duration(container: InputContainer, stream: AudioStream) -> float:
    """Return the duration in an M4A file's iTunSMPB tag, or infinity if it has none.

    FFmpeg removes the delay that this tag declares, and all other delay and padding.
    """
    match = _ITUNES_SAMPLE_COUNT.match(container.metadata.get("iTunSMPB", ""))
    if not (match and stream.time_base and "m4a" in container.format.name):
        return math.inf
    duration = float(int(match[1], 16) * stream.time_base)
    # The tag may have been copied from another file.
    padding_seconds = (_get_duration(container, stream) or 0.0) - duration
    return duration if abs(padding_seconds) < DURATION_TOLERANCE_SECONDS else math.inf


def _decode_range(
    container: InputContainer, stream: AudioStream, start: float, end: float
) -> Iterator[Chunk]:
    """Yield the samples from `start` to `end` seconds. Adjacent ranges share no sample."""
    frames = _decode_frames(container, stream)
    time = Fraction(0)
    if start > PREROLL_SECONDS and stream.time_base:
        first_pts = stream.start_time or 0
        try:
            container.seek(
                first_pts + int((start - PREROLL_SECONDS) / stream.time_base), stream=stream
            )
        except av.PermissionError:  # FFmpeg returns -1 for a position that the file lacks.
            return
        first_frame = next((frame for frame in frames if frame.pts is not None), None)
        if first_frame is None:
            return
        time = ((first_frame.pts or 0) - first_pts) * stream.time_base
        frames = chain([first_frame], frames)
    for samples, sample_rate in _convert_frames(frames):
        first_index = round(time * sample_rate)
        start_index = max(round(start * sample_rate) - first_index, 0)
        end_index = round(end * sample_rate) - first_index if end < math.inf else len(samples) + 1
        if start_index < min(end_index, len(samples)):
            yield Chunk(samples[start_index:end_index], sample_rate)
        if end_index <= len(samples):
            return
        time += Fraction(len(samples), sample_rate)


def _decode_frames(container: InputContainer, stream: AudioStream) -> Iterator[av.AudioFrame]:
    """Skip corrupt data. The caller detects that from the duration of the result."""
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                continue
    except av.InvalidDataError:
        return


def _convert_frames(frames: Iterable[av.AudioFrame]) -> Iterator[Chunk]:
    """Join `frames` into stereo chunks. The format may change, as in concatenated files."""
    for (_, _, sample_rate), group in groupby(
        frames, lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)
    ):
        fifo = av.AudioFifo()
        # The option keeps a downmix within full scale.
        converter = av.AudioResampler("flt", "stereo", options={"rematrix_maxval": "1"}, threads=1)
        for frame in chain(group, [None]):
            if frame is not None:
                frame.pts = None
                fifo.write(frame)
            if fifo.samples and (frame is None or fifo.samples >= CHUNK_SECONDS * sample_rate):
                for converted_frame in converter.resample(fifo.read()):
                    yield Chunk(get_samples(converted_frame), sample_rate)


def get_samples(frame: av.AudioFrame) -> Samples:
    """Return the samples of an interleaved stereo float `frame`."""
    return np.asarray(frame.to_ndarray(), np.float32).reshape(-1, CHANNEL_COUNT)
