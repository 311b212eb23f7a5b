"""Joins the current source and the next into one stream of samples, with an optional crossfade."""

import math
from collections import deque

import av
import numpy as np

from player_ext.builtin.decoder import CHANNEL_COUNT, Chunk, Decoder, Samples, get_samples
from player_ext.builtin.source import AudioSource

_NO_SAMPLES: Samples = np.zeros((0, CHANNEL_COUNT), np.float32)


class _Resampler:
    def __init__(self, output_rate: int) -> None:
        self.output_rate = output_rate
        self._input_rate = output_rate
        self._resampler: av.AudioResampler | None = None

    def resample_chunk(self, chunk: Chunk) -> Samples:
        """The filter holds back under a millisecond, which it returns with the next chunk."""
        if chunk.sample_rate != self._input_rate:
            self._input_rate = chunk.sample_rate
            self._resampler = None
        if chunk.sample_rate == self.output_rate:
            return chunk.samples
        if self._resampler is None:
            self._resampler = av.AudioResampler("flt", "stereo", self.output_rate, threads=1)
        frame = av.AudioFrame.from_ndarray(chunk.samples.reshape(1, -1), "flt", "stereo")
        frame.sample_rate = chunk.sample_rate
        return np.concatenate([_NO_SAMPLES, *map(get_samples, self._resampler.resample(frame))])


class Segment:
    """The part of the mixer's output that comes from one source."""

    def __init__(self, source: AudioSource, sample_rate: int) -> None:
        self.source = source
        self.decoder = Decoder(source)
        self.start_position = 0.0  # the position in the source at `start_frame`
        # Indices into the mixer's output. Each is None until it has been rendered.
        self.start_frame: int | None = None
        self.end_frame: int | None = None
        self.resampler = _Resampler(sample_rate)
        self._pending_samples = _NO_SAMPLES

    @property
    def buffered_frame_count(self) -> int:
        decoded_count = round(self.decoder.buffered_seconds * self.resampler.output_rate)
        return len(self._pending_samples) + decoded_count

    @property
    def is_exhausted(self) -> bool:
        return self.decoder.is_finished and not self.buffered_frame_count

    def reset_output(self, position: float, sample_rate: int) -> None:
        self.start_position = position
        self.start_frame = None
        self.end_frame = None
        self.resampler = _Resampler(sample_rate)
        self._pending_samples = _NO_SAMPLES

    def read_frames(self, max_count: int) -> Samples:
        samples = self._pending_samples
        while len(samples) < max_count and (chunk := self.decoder.take_chunk()):
            samples = np.concatenate([samples, self.resampler.resample_chunk(chunk)])
        self._pending_samples = samples[max_count:]
        return samples[:max_count]


class Mixer:
    """Not thread-safe, and never blocks. Frames are numbered from the last `seek_to`."""

    def __init__(self, source: AudioSource, position: float, sample_rate: int) -> None:
        self.current = Segment(source, sample_rate)
        self.next: Segment | None = None
        self.sample_rate = sample_rate
        self.frame_count = 0  # the number of frames rendered
        self.volume = 1.0  # an amplitude factor, which the sink applies so that it acts at once
        self._fade_frames: range | None = None
        self._applied_gains: deque[tuple[int, float]] = deque()  # (end frame, gain)
        self.seek_to(position, sample_rate)

    def seek_to(self, position: float, sample_rate: int) -> None:
        """Start the output again, from `position` in the current source."""
        self.sample_rate = sample_rate
        self.frame_count = 0
        self._fade_frames = None
        self._applied_gains.clear()
        self.current.reset_output(position, sample_rate)
        self.current.start_frame = 0
        self.current.decoder.seek_to(position)
        if self.next:
            if self.is_next_rendered:
                self.next.decoder.seek_to(0.0)
            self.next.reset_output(0.0, sample_rate)

    @property
    def is_next_rendered(self) -> bool:
        """Whether the output includes any of the next source."""
        return self.next is not None and self.next.start_frame is not None

    def set_next(self, source: AudioSource | None) -> None:
        """If `is_next_rendered`, call `seek_to` first to remove the old source from the output."""
        if self.next:
            self.next.decoder.close()
        self.next = Segment(source, self.sample_rate) if source else None

    def advance_to_next(self) -> None:
        """Make the next source current. Requires `is_next_rendered`."""
        assert self.next is not None
        self.current.decoder.close()
        self.current = self.next
        self.next = None

    def close(self) -> None:
        self.set_next(None)
        self.current.decoder.close()

    def get_position(self, frame_index: int) -> float:
        """Return the position in the current source at `frame_index` of the output."""
        segment = self.current
        if segment.end_frame is not None:
            frame_index = min(frame_index, segment.end_frame)
        elapsed_frames = frame_index - (segment.start_frame or 0)
        return segment.start_position + elapsed_frames / self.sample_rate

    def get_sink_volume(self, played_frame_count: int) -> float:
        """Limit `volume` until the frames that were amplified for a lower one have played."""
        while self._applied_gains and self._applied_gains[0][0] <= played_frame_count:
            self._applied_gains.popleft()
        return min([self.volume, *(1 / gain for _, gain in self._applied_gains)])

    def render_frames(self, max_count: int) -> Samples:
        """Return up to `max_count` frames. The result is empty if none is decoded yet."""
        current = self.current
        if self.next and current.decoder.is_finished and not self.next.decoder.is_started:
            self.next.decoder.seek_to(0.0)
        if current.end_frame is None and self._fade_frames is None:
            frames_before_fade = self._count_frames_before_fade()
            if frames_before_fade > 0 or not self._start_fade():
                count = int(min(max_count, frames_before_fade or math.inf))
                return self._render_segment(current, count)
        if self.next and self._fade_frames:
            return self._render_fade(self.next, self._fade_frames, max_count)
        if self.next and (self.is_next_rendered or self._start_next(self.next)):
            return self._render_segment(self.next, max_count)
        return _NO_SAMPLES

    def _start_next(self, segment: Segment) -> bool:
        if self.current.decoder.error_message or not segment.buffered_frame_count:
            return False
        segment.start_frame = self.frame_count
        # A new resampler would start without the preceding samples, which causes a click.
        segment.resampler = self.current.resampler
        return True

    def _count_frames_before_fade(self) -> float:
        """Return infinity if there is no crossfade, or if its start is not known yet."""
        outgoing = self.current.decoder
        if not (self.next and outgoing.is_finished) or outgoing.error_message:
            return math.inf
        durations = (outgoing.duration or math.inf, self.next.decoder.duration or math.inf)
        fade_seconds = min(self.next.source.crossfade_seconds, min(durations) / 2)
        if not fade_seconds:
            return math.inf
        return max(self.current.buffered_frame_count - round(fade_seconds * self.sample_rate), 0)

    def _start_fade(self) -> bool:
        """Return False until the whole overlap is decoded. A slow source gets a shorter fade."""
        fade_length = self.current.buffered_frame_count
        if not (self.next and 0 < fade_length <= self.next.buffered_frame_count):
            return False
        self.next.start_frame = self.frame_count
        self._fade_frames = range(self.frame_count, self.frame_count + fade_length)
        return True

    def _render_fade(self, incoming: Segment, fade_frames: range, max_count: int) -> Samples:
        count = min(max_count, fade_frames.stop - self.frame_count)
        progress = (np.arange(count) + self.frame_count - fade_frames.start) / len(fade_frames)
        # The two weights sum to 1, so the mix cannot exceed full scale.
        incoming_weights = np.sin(np.pi / 2 * progress)[:, np.newaxis] ** 2
        self.frame_count += count
        mix = np.zeros((count, CHANNEL_COUNT), np.float32)
        for segment, weights in (self.current, 1 - incoming_weights), (incoming, incoming_weights):
            samples = self._apply_gain(segment, segment.read_frames(count))
            mix[: len(samples)] += samples * weights[: len(samples)]
        if self.frame_count == fade_frames.stop:
            self.current.end_frame = self.frame_count
            self._fade_frames = None
        return mix

    def _render_segment(self, segment: Segment, max_count: int) -> Samples:
        samples = segment.read_frames(max_count)
        self.frame_count += len(samples)
        if segment.end_frame is None and segment.is_exhausted:
            segment.end_frame = self.frame_count
        return self._apply_gain(segment, samples)

    def _apply_gain(self, segment: Segment, samples: Samples) -> Samples:
        """The product of the gain and `volume` never exceeds 1."""
        gain = min(segment.source.gain, 1 / self.volume if self.volume else math.inf)
        if gain > 1 and len(samples):
            self._applied_gains.append((self.frame_count, gain))
        return samples * np.float32(gain)
