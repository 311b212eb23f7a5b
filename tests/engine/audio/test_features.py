import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.audio.decoder import EXCERPT_COUNT, EXCERPT_SAMPLES, SAMPLE_RATE, decode_excerpts
from engine.audio.features import compute_features
from engine.audio.result import FEATURE_COUNT
from engine.errors import BadInputError
from tests.support.audio import PLAYABLE_FORMATS, generate_tone, write_audio
from tests.support.music import synthesize_drums, synthesize_plucks


def read_features(path):
    return compute_features(decode_excerpts(str(path))).mean(0)


def get_peak_frequencies(path):
    return (
        abs(np.fft.rfft(decode_excerpts(str(path))[:, 0])).argmax(1) * SAMPLE_RATE / EXCERPT_SAMPLES
    )


def write_wave(path, samples, rate, channels):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes((samples.repeat(channels) * 32767).astype("<i2").tobytes())
    return path


@pytest.mark.parametrize("extension", PLAYABLE_FORMATS)
def test_features_depend_less_on_format_than_on_recording(tmp_path, extension):
    original = read_features(write_audio(tmp_path / "original.wav", samples=synthesize_plucks(0)))
    copy = read_features(write_audio(tmp_path / f"copy.{extension}", samples=synthesize_plucks(0)))
    same_style = read_features(write_audio(tmp_path / "other.wav", samples=synthesize_plucks(1)))

    assert np.linalg.norm(copy - original) < np.linalg.norm(same_style - original)


def test_non_utf8_tag_does_not_affect_features(tmp_path):
    path = write_audio(tmp_path / "a.flac", samples=synthesize_plucks(0), title="Cafe noir")
    clean = read_features(path)
    path.write_bytes(path.read_bytes().replace(b"Cafe noir", b"Caf\xe9 noir"))

    assert read_features(path) == pytest.approx(clean)


def test_features_are_invariant_to_volume(tmp_path):
    loud = decode_excerpts(str(write_audio(tmp_path / "a.wav", samples=synthesize_plucks(0))))

    assert compute_features(loud / 30) == pytest.approx(compute_features(loud), abs=0.01)


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (44_100, 1), (96_000, 2), (48_000, 6)])
def test_resampling_preserves_frequency(tmp_path, rate, channels):
    samples = 0.2 * np.sin(2 * np.pi * 440 * np.arange(5 * rate) / rate)

    assert get_peak_frequencies(
        write_wave(tmp_path / "a.wav", samples, rate, channels)
    ) == pytest.approx([440], abs=1)


@pytest.mark.parametrize("extension", ["flac", "mp3", "m4a", "opus", "wma"])
def test_excerpts_are_evenly_spaced(tmp_path, extension):
    rising = np.concatenate([generate_tone(5, frequency) for frequency in range(300, 900, 100)])

    frequencies = get_peak_frequencies(write_audio(tmp_path / f"a.{extension}", samples=rising))

    assert frequencies == pytest.approx(range(300, 900, 100), abs=2)


@pytest.mark.parametrize("extension", ["flac", "mp3", "wav"])
def test_truncated_file_yields_fewer_excerpts(tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", samples=synthesize_drums(0, 30))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 5])

    assert 1 <= len(decode_excerpts(str(path))) < EXCERPT_COUNT


def test_corrupt_packets_are_skipped(tmp_path):
    path = write_audio(tmp_path / "a.flac", samples=synthesize_drums(0))
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 3)
        file.write(bytes(3000))

    assert len(decode_excerpts(str(path))) == 3


def test_concat_playlist_with_audio_extension_is_rejected(tmp_path):
    write_audio(tmp_path / "real.wav", samples=synthesize_drums(0))
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile real.wav\n")

    with pytest.raises(BadInputError, match="cannot be decoded"):
        decode_excerpts(str(tmp_path / "a.mp3"))


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(300_000), "silent"),
        (np.full(300_000, 0.5), "silent"),
        (generate_tone(1), "under 3 sec"),
    ],
)
def test_silent_or_short_file_raises_bad_input(tmp_path, samples, reason):
    with pytest.raises(BadInputError, match=reason):
        read_features(write_audio(tmp_path / "a.wav", samples=samples))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(width=32), min_size=1, max_size=40), st.integers(1, 4000))
def test_any_samples_give_finite_features(pattern, repeat_count):
    samples = np.resize(np.array(pattern, np.float32).repeat(repeat_count), (1, 2, EXCERPT_SAMPLES))
    samples[0, :, 1000:1002] = [1, -1]  # so that it is not silent

    features = compute_features(samples).astype(np.float16)

    assert features.shape == (2, FEATURE_COUNT)
    assert np.isfinite(features).all()
