import av
import numpy as np
import pytest
from mediafile import MediaFile

from tests.support.audio import PLAYABLE_FORMATS, SAMPLE_RATE
from tests.support.cue_sheets import (
    FREQUENCIES,
    find_peak_frequency,
    get_available_tracks,
    write_cue_album,
)


def scan_album(engine, directory, extension="flac"):
    write_cue_album(directory, extension)
    engine.scanner.scan_directories([directory])
    return [track.id for track in get_available_tracks(engine).values()]


def decode_channel(path):
    with av.open(path) as file:
        resampler = av.AudioResampler("s16p")
        frames = (each for frame in file.decode(audio=0) for each in resampler.resample(frame))
        return np.concatenate([frame.to_ndarray()[0] for frame in frames])


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("suffix", ["m3u8", "xspf"])
def test_ranges_round_trip_as_vlc_options(engine, tmp_path, suffix, relative):
    track_ids = scan_album(engine, tmp_path / "music #1")[::-1]
    path = tmp_path / f"a.{suffix}"
    warning = engine.exporter.write_playlist(track_ids, path, relative=relative)

    text = path.read_text()
    assert "3 cue sheet tracks with VLC's" in warning
    assert (text.count("start-time=4"), text.count("stop-time="), text.count("#t=")) == (1, 2, 0)
    # Without names, only the ranges identify the tracks.
    path.write_text(text.replace("Ash", "Elm").replace("Gull", "Tern"))
    assert engine.playlists.read_playlist_file(path).entries == track_ids


def test_range_of_a_missing_file_is_exported_again(engine, tmp_path):
    lines = f"#EXTVLCOPT:start-time=1.5\n#EXTVLCOPT:stop-time=3\n{tmp_path}/gone.flac\n"
    (tmp_path / "a.m3u").write_text(lines.replace(f"{tmp_path}/", ""))
    entries = engine.playlists.read_playlist_file(tmp_path / "a.m3u").entries
    engine.exporter.write_playlist(entries, tmp_path / "b.m3u")
    assert (tmp_path / "b.m3u").read_text() == f"#EXTM3U\n{lines}"


def test_csv_warns_and_identifies_tracks_by_tags(engine, tmp_path):
    track_ids = scan_album(engine, tmp_path / "music")
    warning = engine.exporter.write_playlist(track_ids, tmp_path / "a.csv")
    assert "CSV cannot name a range" in warning
    assert engine.playlists.read_playlist_file(tmp_path / "a.csv").entries == track_ids


@pytest.mark.parametrize("extension", PLAYABLE_FORMATS)
def test_copy_has_only_the_range_of_a_track(engine, tmp_path, extension):
    track_id = scan_album(engine, tmp_path / "music", extension)[1]
    engine.exporter.copy_to_directory([track_id], tmp_path / "stick", "Mix")

    path = tmp_path / "stick/Ash - Gull.flac"
    samples = decode_channel(path)
    assert (len(samples), MediaFile(path).title) == (4 * SAMPLE_RATE, "Gull")
    for excerpt in (samples[:9600], samples[-9600:]):
        assert find_peak_frequency(excerpt) == FREQUENCIES[1]


def test_copies_of_a_lossless_file_are_exact_and_not_repeated(engine, tmp_path):
    track_ids = scan_album(engine, tmp_path / "music")
    first = engine.exporter.copy_to_directory(track_ids, tmp_path / "stick", "Mix")
    second = engine.exporter.copy_to_directory(track_ids, tmp_path / "stick", "Mix")

    assert (first.copied_count, second.copied_count, second.existing_count) == (3, 0, 3)
    names = [line for line in first.playlist_path.read_text().splitlines() if line[0] != "#"]
    samples = np.concatenate([decode_channel(tmp_path / "stick" / name) for name in names])
    assert np.array_equal(samples, decode_channel(tmp_path / "music/rip.flac"))
