"""Decodes a few short excerpts of a file, at a cost that is independent of its duration."""

from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from engine.audio.result import UNDECODABLE_PREFIX
from engine.errors import BadInputError
from engine.parsing.media import decode_frames, open_media
from engine.parsing.uris import TimeRange

# This rate discards frequencies above 8 kHz, where codecs and bit rates differ most.
SAMPLE_RATE = 16_000
EXCERPT_COUNT = 6
EXCERPT_SAMPLES = 11 * 4096  # 2.8 seconds; longer excerpts do not improve accuracy
_EXCERPT_SECONDS = EXCERPT_SAMPLES / SAMPLE_RATE
# A decoder's output is invalid for a short time after a seek.
_SEEK_MARGIN_SECONDS = 0.1
_RESAMPLER_OPTIONS = {"filter_size": "12", "cutoff": "0.9"}

type FloatArray = NDArray[np.float32]


def decode_excerpts(path: str, time_range: TimeRange | None = None) -> FloatArray:
    """Return evenly spaced stereo excerpts, with shape [excerpt, channel, sample].

    They come from `time_range` of `path`, by default from the whole file.
    """
    try:
        return _read_excerpts(path, time_range or TimeRange(0))
    except av.FFmpegError as error:
        raise BadInputError(f"{UNDECODABLE_PREFIX} ({error.strerror})") from error


def _read_excerpts(path: str, time_range: TimeRange) -> FloatArray:
    # A fast seek in a VBR MP3 can miss by more than a short range lasts.
    with open_media(path, fast_seek=time_range == TimeRange(0)) as file:
        if not file.streams.audio:
            raise BadInputError("it holds no audio")
        duration = (time_range.end or (file.duration or 0) / av.time_base) - time_range.start
        if duration > EXCERPT_COUNT * _EXCERPT_SECONDS and (
            excerpts := _seek_excerpts(file, time_range.start, duration)
        ):
            return np.stack(excerpts)
    # The audio is short, is much shorter than its header states, or is not seekable.
    seconds = EXCERPT_COUNT * _EXCERPT_SECONDS + _SEEK_MARGIN_SECONDS
    if time_range.end:
        seconds = min(seconds, duration)
    with open_media(path) as file:
        start_time = _seek_to(file, time_range.start) if time_range.start else None
        samples = _decode_samples(file, seconds, start_time)[:, : round(seconds * SAMPLE_RATE)]
    count = min(EXCERPT_COUNT, samples.shape[1] // EXCERPT_SAMPLES)
    if not count:
        raise BadInputError(f"it holds under {_EXCERPT_SECONDS:.0f} seconds of audio")
    return np.stack(np.split(samples[:, : count * EXCERPT_SAMPLES], count, axis=1))


def _seek_excerpts(file: InputContainer, offset: float, duration: float) -> list[FloatArray]:
    excerpts = []
    for index in range(EXCERPT_COUNT):
        # The margins avoid the intro and the fade-out, which are least representative.
        start = (duration - _EXCERPT_SECONDS) * (index + 0.75) / (EXCERPT_COUNT + 0.5)
        try:
            start_time = _seek_to(file, offset + start)
        except av.FFmpegError:
            break
        # A seek can end seconds early, which matters only where another track precedes.
        samples = _decode_samples(
            file, _EXCERPT_SECONDS + _SEEK_MARGIN_SECONDS, start_time if offset else None
        )
        if samples.shape[1] >= EXCERPT_SAMPLES:
            excerpts.append(samples[:, -EXCERPT_SAMPLES:])
    return excerpts


def _seek_to(file: InputContainer, seconds: float) -> float:
    """Seek to `seconds` from the start or before it, and return that time on the file's clock."""
    timestamp = (file.start_time or 0) + round(seconds * av.time_base)
    file.seek(timestamp)
    return timestamp / av.time_base


def _decode_samples(file: InputContainer, seconds: float, start_time: float | None) -> FloatArray:
    """Decode at least `seconds`, discarding the frames that start before `start_time`."""
    # Resampling one long frame is much faster than resampling many short ones.
    fifo = av.AudioFifo()
    for frame in decode_frames(file):
        if start_time is not None and frame.time is not None and frame.time < start_time:
            continue
        frame.pts = None
        with suppress(av.FFmpegError, ValueError):  # Skip a frame that is in another format.
            fifo.write(frame)
        if fifo.samples and fifo.samples >= seconds * fifo.sample_rate:
            break
    joined_frame = fifo.read() if fifo.samples else None
    resampler = av.AudioResampler(
        "fltp", "stereo", SAMPLE_RATE, options=_RESAMPLER_OPTIONS, threads=1
    )
    frames = resampler.resample(joined_frame)
    return np.asarray(frames[0].to_ndarray() if frames else [[], []], np.float32)
