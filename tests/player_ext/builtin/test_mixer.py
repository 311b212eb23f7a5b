"""Sample-exact checks of the decoded and mixed stream. None depends on a device or a clock."""

import io
import os
import wave

import mutagen.mp4
import numpy as np
import pytest

from engine.errors import SegueError
from engine.library.track import Origin, Tags, Track
from engine.parsing.uris import TimeRange, add_time_range, path_to_uri
from player_ext.builtin.decoder import NO_AUDIO_MESSAGE, TRUNCATED_MESSAGE
from player_ext.builtin.mixer import Mixer
from player_ext.builtin.source import AudioSource
from tests.support.audio import PLAYABLE_FORMATS, SAMPLE_RATE, generate_tone, write_audio
from tests.support.players import wait_until

SPLIT_INDEX = 50_021  # not a multiple of any codec's frame size
BLOCK_SIZE = 4801


def make_source(path, time_range=None, **options):
    uri = path if isinstance(path, str) else add_time_range(path_to_uri(path), time_range)
    return AudioSource(Track(1, uri, Origin.FILE, True, 1, Tags("Song")), **options)


def write_constant(path, seconds, value):
    return write_audio(path, samples=np.full(seconds * SAMPLE_RATE, value))


def write_wav(path, samples, sample_rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(np.repeat(samples * 32767, 2).astype("<i2").tobytes())
    return path


def generate_noise(seconds):
    return np.random.default_rng(0).uniform(-0.5, 0.5, seconds * SAMPLE_RATE)


def render_output(mixer):
    """Return the left channel. The sources must be shorter than the decoder's read-ahead."""
    wait_until(lambda: mixer.current.decoder.is_finished)
    blocks = [mixer.render_frames(0)]  # starts the next decoder
    if mixer.next:
        wait_until(lambda: mixer.next.decoder.is_finished)
    while len(block := mixer.render_frames(BLOCK_SIZE)):
        blocks.append(block)
    return np.concatenate(blocks)[:, 0]


@pytest.fixture
def create_mixer(request):
    def create_closing_mixer(source, next_source=None, position=0.0):
        mixer = Mixer(source, position, SAMPLE_RATE)
        request.addfinalizer(mixer.close)
        mixer.set_next(next_source)
        return mixer

    return create_closing_mixer


@pytest.mark.parametrize("extension", ["flac", "mp3", "opus", "m4a", "wav", "aiff", "wv"])
def test_a_tone_split_across_two_files_is_continuous(create_mixer, tmp_path, extension):
    tone = generate_tone(2)
    first_path = write_audio(tmp_path / f"1.{extension}", samples=tone[:SPLIT_INDEX])
    second_path = write_audio(tmp_path / f"2.{extension}", samples=tone[SPLIT_INDEX:])
    mixer = create_mixer(make_source(first_path), make_source(second_path))

    output = render_output(mixer)

    assert len(output) == len(tone)
    assert mixer.current.end_frame == mixer.next.start_frame == SPLIT_INDEX
    # An offset of one sample would lower the correlation to 0.9983.
    for part in (slice(SPLIT_INDEX), slice(SPLIT_INDEX, None)):
        assert np.corrcoef(output[part], tone[part])[0, 1] > 0.999


def test_the_padding_in_an_itunsmpb_tag_is_removed(create_mixer, tmp_path):
    padded_tone = np.concatenate([generate_tone(2)[:SPLIT_INDEX], np.zeros(155)])
    path = write_audio(tmp_path / "a.m4a", samples=padded_tone)
    file = mutagen.mp4.MP4(path)
    file["----:com.apple.iTunes:iTunSMPB"] = b" 00000000 00000400 0000009B %016X" % SPLIT_INDEX
    file.save()

    assert len(render_output(create_mixer(make_source(path)))) == SPLIT_INDEX


def test_resampling_continues_across_a_boundary(create_mixer, tmp_path):
    samples = generate_noise(2)
    parts = [samples, *np.split(samples, [SPLIT_INDEX])]
    whole, first, second = (
        make_source(write_wav(tmp_path / f"{index}.wav", part, 44_100))
        for index, part in enumerate(parts)
    )

    expected = render_output(create_mixer(whole))

    assert len(expected) == pytest.approx(len(samples) * SAMPLE_RATE / 44_100, abs=48)
    np.testing.assert_allclose(render_output(create_mixer(first, second)), expected, atol=1e-6)


def test_sources_with_different_sample_rates_keep_their_durations(create_mixer, tmp_path):
    first, second = (
        make_source(write_wav(tmp_path / f"{rate}.wav", np.full(rate, 0.5), rate))
        for rate in (44_100, 96_000)
    )
    mixer = create_mixer(first, second)

    np.testing.assert_allclose(render_output(mixer), 0.5, atol=0.001)
    assert (mixer.current.end_frame, mixer.next.end_frame) == pytest.approx(
        (SAMPLE_RATE, 2 * SAMPLE_RATE), abs=48
    )


@pytest.mark.parametrize("extension", ["flac", "mp3", "opus", "m4a", "ogg", "wav", "wv"])
@pytest.mark.parametrize("boundary", [0.307, 2.613])
def test_adjacent_cue_ranges_equal_the_whole_file(create_mixer, tmp_path, extension, boundary):
    path = write_audio(tmp_path / f"album.{extension}", samples=generate_tone(4))
    expected = render_output(create_mixer(make_source(path)))
    mixer = create_mixer(
        make_source(path, TimeRange(0, boundary)), make_source(path, TimeRange(boundary))
    )

    np.testing.assert_allclose(render_output(mixer), expected, atol=0.003)
    assert mixer.current.decoder.duration == boundary
    assert mixer.next.decoder.duration == pytest.approx(4 - boundary, abs=0.01)
    assert mixer.current.decoder.error_message == mixer.next.decoder.error_message == ""


def test_a_seek_is_relative_to_the_cue_range(create_mixer, tmp_path):
    samples = generate_noise(5)
    path = write_audio(tmp_path / "album.flac", samples=samples)
    mixer = create_mixer(make_source(path, TimeRange(1, 4)))
    render_output(mixer)
    mixer.seek_to(2.0, SAMPLE_RATE)

    expected = samples[3 * SAMPLE_RATE : 4 * SAMPLE_RATE]
    np.testing.assert_allclose(render_output(mixer), expected, atol=1e-4)
    assert mixer.get_position(SAMPLE_RATE // 2) == 2.5


@pytest.mark.parametrize("extension", ["flac", "mp3", "opus", "m4a", "wav"])
def test_a_seek_to_the_end_is_not_an_error(create_mixer, tmp_path, extension):
    mixer = create_mixer(make_source(write_audio(tmp_path / f"a.{extension}", 2)), position=2.0)

    assert len(render_output(mixer)) == 0
    assert (mixer.current.end_frame, mixer.current.decoder.error_message) == (0, "")


def test_a_crossfade_overlaps_the_end_and_the_start(create_mixer, tmp_path):
    outgoing = make_source(write_constant(tmp_path / "1.flac", 5, 0.5))
    incoming = make_source(write_constant(tmp_path / "2.flac", 5, 0.25), crossfade_seconds=2)
    mixer = create_mixer(outgoing, incoming)

    before, fade, after = np.split(render_output(mixer), [3 * SAMPLE_RATE, 5 * SAMPLE_RATE])

    assert (set(before), set(after), len(after)) == ({0.5}, {0.25}, 3 * SAMPLE_RATE)
    assert fade[[0, SAMPLE_RATE, -1]] == pytest.approx([0.5, 0.375, 0.25])
    assert np.abs(np.diff(fade)).max() < 1e-5
    boundary = mixer.current.end_frame
    assert mixer.get_position(boundary) == 5
    mixer.advance_to_next()
    assert mixer.get_position(boundary) == 2


@pytest.mark.parametrize("durations", [(1, 5), (5, 1)])
def test_a_crossfade_covers_at_most_half_of_either_track(create_mixer, tmp_path, durations):
    outgoing, incoming = (
        make_source(write_audio(tmp_path / f"{seconds}.flac", seconds), crossfade_seconds=12)
        for seconds in durations
    )

    assert len(render_output(create_mixer(outgoing, incoming))) == 5.5 * SAMPLE_RATE


def test_a_seek_rewinds_the_next_source(create_mixer, tmp_path):
    first, second = (make_source(write_audio(tmp_path / f"{name}.flac", 1)) for name in "ab")
    mixer = create_mixer(first, second)
    expected = render_output(mixer)[SAMPLE_RATE // 2 :]
    mixer.seek_to(0.5, SAMPLE_RATE)

    np.testing.assert_array_equal(render_output(mixer), expected)


def test_each_source_has_its_gain_and_none_exceeds_full_scale(create_mixer, tmp_path):
    path = write_constant(tmp_path / "a.flac", 1, 0.5)
    mixer = create_mixer(make_source(path, gain=0.5), make_source(path, gain=8.0))
    mixer.volume = 0.25

    output = render_output(mixer) * mixer.get_sink_volume(0)

    assert list(output[[SAMPLE_RATE - 1, SAMPLE_RATE]]) == [0.0625, 0.5]
    mixer.volume = 1.0
    assert (mixer.get_sink_volume(0), mixer.get_sink_volume(mixer.frame_count)) == (0.25, 1.0)


@pytest.mark.parametrize("extension", PLAYABLE_FORMATS)
def test_a_truncated_file_is_an_error_and_is_not_joined(create_mixer, tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", samples=generate_noise(4))
    os.truncate(path, path.stat().st_size // 2)
    mixer = create_mixer(make_source(path), make_source(write_audio(tmp_path / "b.flac")))

    assert len(render_output(mixer)) < 2.1 * SAMPLE_RATE
    assert "damaged" in mixer.current.decoder.error_message
    assert not mixer.is_next_rendered


@pytest.mark.parametrize("extension", ["ogg", "wav", "wma"])
def test_a_seek_past_the_truncation_is_an_error(create_mixer, tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", samples=generate_noise(4))
    os.truncate(path, path.stat().st_size // 2)
    mixer = create_mixer(make_source(path), position=3.5)
    render_output(mixer)

    assert mixer.current.decoder.error_message == TRUNCATED_MESSAGE


@pytest.mark.parametrize("declared_size", [0x7FFFF000, 0xFFFFFFFF])
def test_a_wav_file_written_to_a_pipe_is_not_truncated(create_mixer, tmp_path, declared_size):
    path = write_wav(tmp_path / "a.wav", generate_tone(2), SAMPLE_RATE)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = declared_size.to_bytes(4, "little")
    path.write_bytes(content)
    mixer = create_mixer(make_source(path))

    assert len(render_output(mixer)) == 2 * SAMPLE_RATE
    assert mixer.current.decoder.error_message == ""


@pytest.mark.parametrize(
    ("zero_count", "expected"), [(0, ""), (100, TRUNCATED_MESSAGE), (100_000, TRUNCATED_MESSAGE)]
)
def test_an_ogg_file_without_a_last_page_is_complete_unless_it_is_padded(
    create_mixer, tmp_path, zero_count, expected
):
    path = write_audio(tmp_path / "a.opus", samples=generate_noise(4))
    path.write_bytes(path.read_bytes().rpartition(b"OggS")[0] + bytes(zero_count))
    mixer = create_mixer(make_source(path))
    render_output(mixer)

    assert mixer.current.decoder.error_message == expected


@pytest.mark.parametrize("time_range", [TimeRange(1, 9), TimeRange(8, 9), TimeRange(8)])
def test_a_cue_range_beyond_the_end_of_the_file_is_an_error(create_mixer, tmp_path, time_range):
    mixer = create_mixer(make_source(write_audio(tmp_path / "a.flac", 2), time_range))
    render_output(mixer)

    assert mixer.current.decoder.error_message == TRUNCATED_MESSAGE


def test_a_file_without_samples_is_an_error(create_mixer, tmp_path):
    mixer = create_mixer(make_source(write_wav(tmp_path / "a.wav", np.zeros(0), SAMPLE_RATE)))
    render_output(mixer)

    assert mixer.current.decoder.error_message == NO_AUDIO_MESSAGE


@pytest.mark.parametrize("extension", ["flac", "mp3", "ogg", "opus", "wav", "wma"])
def test_trailing_data_is_not_an_error(create_mixer, tmp_path, extension):
    path = write_audio(tmp_path / f"a.{extension}", 2)
    path.write_bytes(path.read_bytes() + b"LYRICSBEGIN" + b"la " * 100)
    mixer = create_mixer(make_source(path))

    assert len(render_output(mixer)) > 1.9 * SAMPLE_RATE
    assert mixer.current.decoder.error_message == ""


def test_a_playlist_named_like_a_song_is_not_followed(create_mixer, tmp_path):
    path = tmp_path / "list.mp3"
    path.write_text(f"ffconcat version 1.0\nfile {write_audio(tmp_path / 'a.wav').name}\n")
    mixer = create_mixer(make_source(path))

    assert len(render_output(mixer)) == 0
    assert "not an audio file" in mixer.current.decoder.error_message


def test_a_stream_is_opened_once_and_closed(create_mixer, tmp_path):
    content = write_audio(tmp_path / "a.m4a", 2).read_bytes()
    streams = []

    def open_stream(track):
        streams.append(io.BytesIO(content))
        return streams[-1]

    mixer = create_mixer(make_source("server:1", open_stream=open_stream))
    assert len(render_output(mixer)) == 2 * SAMPLE_RATE
    mixer.seek_to(1.5, SAMPLE_RATE)
    assert len(render_output(mixer)) == SAMPLE_RATE // 2
    mixer.close()

    (stream,) = streams
    wait_until(lambda: stream.closed)


@pytest.mark.parametrize("extension", ["flac", "mp3", "ogg"])
def test_the_message_of_a_failing_stream_is_reported(create_mixer, tmp_path, extension):
    content = write_audio(tmp_path / f"a.{extension}", samples=generate_noise(15)).read_bytes()

    class FailingStream(io.BytesIO):
        def read(self, size):
            if self.tell() > len(content) // 3:
                raise SegueError("The server is unreachable.")
            return super().read(size)

    mixer = create_mixer(make_source("server:1", open_stream=lambda _: FailingStream(content)))
    render_output(mixer)

    assert mixer.current.decoder.error_message == "The server is unreachable"
