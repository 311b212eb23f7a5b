"""Audio features of timbre, dynamics, rhythm, harmony and stereo width.

Every feature is normalized by the excerpt's RMS and has a floor well above codec noise, so that a
recording has the same features at any volume and in any format.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import irfft, rfft

from engine.audio.decoder import EXCERPT_SAMPLES, SAMPLE_RATE, FloatArray
from engine.errors import BadInputError

_SILENCE_RMS = 1e-4
_SHORT_FRAME_SIZE = 512  # resolves onsets
_HOP_SIZE = 256
_LONG_FRAME_SIZE = 4096  # resolves pitches
_FRAME_COUNT = (EXCERPT_SAMPLES - _SHORT_FRAME_SIZE) // _HOP_SIZE + 1


def _build_filter_bank(edges: NDArray[np.floating], size: int, rate: float) -> FloatArray:
    """Return triangular filters that average a spectrum of `size` samples into bands."""
    frequencies = np.fft.rfftfreq(size, 1 / rate)
    bands = np.array(
        [np.interp(frequencies, each, [0, 1, 0]) for each in sliding_window_view(edges, 3)]
    )
    return np.asarray(bands.T / bands.sum(1), np.float32)


def _build_chroma_filter() -> FloatArray:
    """Return a matrix that maps a long frame's spectrum to the twelve pitch classes."""
    frequencies = np.fft.rfftfreq(_LONG_FRAME_SIZE, 1 / SAMPLE_RATE).clip(1)[:, None]
    semitone_offsets = (12 * np.log2(frequencies / 440) - np.arange(12) + 6) % 12 - 6
    weights = (1 - 1.5 * abs(semitone_offsets)).clip(0) * (frequencies > 110) * (frequencies < 2500)
    return np.asarray(weights / weights.sum(0), np.float32)


_MEL_FILTERS = _build_filter_bank(np.geomspace(730, 7900, 34) - 700, _SHORT_FRAME_SIZE, SAMPLE_RATE)
_MODULATION_FILTERS = _build_filter_bank(
    np.geomspace(0.4, 30, 10), _FRAME_COUNT, SAMPLE_RATE / _HOP_SIZE
)
_CHROMA_FILTER = _build_chroma_filter()
_OCTAVE_EDGES = (
    np.array([25, 50, 100, 200, 400, 800, 1600, 3200, 7200]) * _LONG_FRAME_SIZE // SAMPLE_RATE
)
_BEAT_LAGS = [6, 12, 24, 48]  # in short frames: tempo octaves, from 625 BPM down


def compute_features(excerpts: FloatArray) -> FloatArray:
    """Return two vectors, from alternate excerpts. Their difference estimates the noise."""
    left, right = np.nan_to_num(excerpts, posinf=0, neginf=0).clip(-16, 16).swapaxes(0, 1)
    mid = (left + right) / 2
    side = (left - right) / 2
    rms = mid.std(1, keepdims=True)
    is_audible = rms[:, 0] > _SILENCE_RMS
    if not is_audible.any():
        raise BadInputError("it is silent")
    mid = mid[is_audible] / rms[is_audible]
    side = side[is_audible] / rms[is_audible]
    loudness = np.log(
        _compute_power_spectrum(mid, _SHORT_FRAME_SIZE, _HOP_SIZE) @ _MEL_FILTERS + 1e-3
    )
    spectrum = _compute_power_spectrum(mid, _LONG_FRAME_SIZE, _LONG_FRAME_SIZE // 2) + 1e-3
    features = np.hstack(
        [
            *_compute_dynamics(loudness),
            *_compute_rhythm(loudness),
            *_compute_timbre(spectrum),
            *_compute_harmony(spectrum),
            _compute_stereo_width(
                spectrum, _compute_power_spectrum(side, _LONG_FRAME_SIZE, _LONG_FRAME_SIZE)
            ),
        ]
    )
    odd_features = features[1::2] if len(features) > 1 else features
    return np.array([features[::2].mean(0), odd_features.mean(0)], np.float32)


def _compute_dynamics(loudness: FloatArray) -> list[FloatArray]:
    """For eight bands: the deviation of loudness, and the size, skew and kurtosis of its change."""
    bands = loudness.reshape(len(loudness), _FRAME_COUNT, 8, -1).mean(3)
    change = np.diff(bands, axis=1)
    scaled = change / (change.std(1, keepdims=True) + 1e-3)
    squared = scaled * scaled
    return [
        np.log(bands.std(1) + 0.01),
        np.log(abs(change).mean(1) + 0.01),
        np.arcsinh((squared * scaled).mean(1)),
        np.log1p((squared * squared).mean(1)),
    ]


def _compute_rhythm(loudness: FloatArray) -> list[FloatArray]:
    """Return the modulation spectrum of loudness, and the onsets' autocorrelation peaks."""
    bands = loudness.reshape(len(loudness), _FRAME_COUNT, 4, -1).mean(3).swapaxes(1, 2)
    bands = bands - bands.mean(2, keepdims=True)
    modulation = np.log(
        _compute_power_spectrum(bands, _FRAME_COUNT, _FRAME_COUNT)[:, :, 0] @ _MODULATION_FILTERS
        + 0.01
    ).mean(1)
    onsets = np.diff(loudness, axis=1).clip(0).mean(2)
    onsets -= onsets.mean(1, keepdims=True)
    autocorrelation = irfft(abs(rfft(onsets, 512)) ** 2)[:, : 2 * _BEAT_LAGS[-1]]
    pulse = np.maximum.reduceat(autocorrelation, _BEAT_LAGS, axis=1) / (
        autocorrelation[:, :1] + 1e-3
    )
    return [modulation - modulation.mean(1, keepdims=True), pulse]


def _compute_timbre(spectrum: FloatArray) -> list[FloatArray]:
    """For each octave: energy, tonality, spectral flux, and the strength of sustained peaks."""
    octaves = _average_by_octave(spectrum)
    log_spectrum = np.log(spectrum)
    return [
        np.log(octaves.mean(1) + 0.1),
        np.log((np.log(octaves) - _average_by_octave(log_spectrum)).mean(1) + 0.05),
        np.log(_average_by_octave(abs(np.diff(log_spectrum, axis=1))).mean(1) + 0.05),
        np.log(_average_by_octave(abs(np.diff(log_spectrum.mean(1)))) + 0.02),
    ]


def _compute_harmony(spectrum: FloatArray) -> list[FloatArray]:
    """Return the interval content of the chords and of the scale, invariant to the key."""
    chroma = np.sqrt(spectrum) @ _CHROMA_FILTER
    chroma /= chroma.sum(2, keepdims=True)
    return [
        np.log(abs(rfft(chroma))[:, :, 1:].mean(1) + 1e-3),
        np.log(abs(rfft(chroma.mean(1)))[:, 1:] + 0.01),
    ]


def _compute_stereo_width(mid: FloatArray, side: FloatArray) -> FloatArray:
    """For each octave: the log ratio of side power to mid power."""
    return np.log(_average_by_octave(side.mean(1)) / (_average_by_octave(mid.mean(1)) + 0.1) + 0.01)


def _compute_power_spectrum(samples: FloatArray, size: int, hop: int) -> FloatArray:
    frames = sliding_window_view(samples, size, axis=-1)[..., ::hop, :]
    spectrum = rfft(frames * np.hanning(size).astype(np.float32))
    return np.asarray(spectrum.real**2 + spectrum.imag**2)


def _average_by_octave(spectrum: FloatArray) -> FloatArray:
    sums = np.add.reduceat(spectrum[..., : _OCTAVE_EDGES[-1]], _OCTAVE_EDGES[:-1], axis=-1)
    return np.asarray(sums / np.diff(_OCTAVE_EDGES), np.float32)
