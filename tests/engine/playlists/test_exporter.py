import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import BadInputError
from engine.library.track import Origin, Tags
from engine.library.track_reference import TrackReference
from engine.parsing.uris import path_to_uri
from engine.playlists.types import OutputExistsError
from tests.support.audio import write_audio
from tests.support.scanned_library import get_track_by_path

EXTENSIONS = ("m3u8", "m3u", "xspf", "csv")
SPECIAL_NAMES = [
    *(
        "#1 Mixes/a",
        "Отлив/引き潮",
        "100% Rain",
        "100%25 Rain",
        "Salt + Smoke",
        " lead",
        "back\\slash",
    ),
    *("line\nbreak", os.fsdecode(b"Caf\xe9"), "=SUM(1)", "<a&b>", 'a,"b";c', "Re: x/y", "~/z"),
]


@pytest.fixture
def special_track_ids(engine, tmp_path):
    paths = [write_audio(tmp_path / f"{name}.flac", 0.05) for name in SPECIAL_NAMES]
    engine.scanner.scan_directories([tmp_path])
    return [get_track_by_path(engine, path).id for path in paths]


@pytest.mark.parametrize("relative", [True, False])
def test_every_format_round_trips(engine, tmp_path, special_track_ids, relative):
    for extension in EXTENSIONS:
        path = tmp_path / f"100% Rain.{extension}"
        engine.exporter.write_playlist(special_track_ids, path, "Rain\n<&>", relative=relative)
        assert engine.playlists.read_playlist_file(path).entries == special_track_ids
    assert ("\n./#1 Mixes/a.flac\n" in (tmp_path / "100% Rain.m3u").read_text("utf-8")) is relative


@pytest.mark.parametrize("extension", ["m3u8", "xspf", "csv"])
def test_arbitrary_names_round_trip(engine, tmp_path, extension):
    names = st.text(st.characters(codec="utf-8", exclude_characters="/\0"), min_size=1, max_size=8)

    @given(names, st.text(max_size=8), st.text(max_size=8), st.booleans())
    def check_round_trip(name, artist, title, relative):
        uri = path_to_uri(tmp_path / f"{name}.mp3")
        ids = list(engine.tracks.save_tracks({uri: Tags(title, artist)}, Origin.FILE).values())
        path = tmp_path / f"out.{extension}"
        engine.exporter.write_playlist(ids, path, title, relative=relative, overwrite=True)
        assert engine.playlists.read_playlist_file(path).entries == ids

    check_round_trip()


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_missing_entries_and_tracks_without_files_round_trip(engine, tmp_path, extension):
    ids = engine.tracks.save_tracks({"host:1": Tags("Gull", "Elm")}, Origin.HOST)
    ids |= engine.tracks.save_tracks({"mpd:Oak/A%20B.mp3": Tags("Acorn")}, Origin.MPD)
    missing = [
        TrackReference("Ash", "Low Tide"),
        TrackReference(location="x/1.mp3", base="file:///m"),
    ]
    path = tmp_path / f"a.{extension}"
    engine.exporter.write_playlist([*ids.values(), *missing], path)

    playlist = engine.playlists.read_playlist_file(path)
    assert playlist.track_ids == list(ids.values())
    assert [reference.display_text.removeprefix("file://") for reference in playlist.missing] == [
        "Ash - Low Tide",
        "/m/x/1.mp3",
    ]


def test_mpd_track_is_written_as_its_mpd_path(engine, tmp_path):
    ids = engine.tracks.save_tracks({"mpd:Iron%20Moth/%C3%89t%C3%A9.ogg": Tags("Été")}, Origin.MPD)
    engine.exporter.write_playlist([*ids.values()], tmp_path / "a.m3u")
    assert "Iron Moth/Été.ogg" in (tmp_path / "a.m3u").read_text("utf-8").splitlines()


def test_csv_formulas_are_escaped(engine, tmp_path):
    engine.exporter.write_playlist([TrackReference("@Ash", "=1+1")], tmp_path / "a.csv")
    assert "'@Ash,'=1+1" in (tmp_path / "a.csv").read_text()
    assert engine.playlists.read_playlist_file(tmp_path / "a.csv").entries == [
        TrackReference("@Ash", "=1+1")
    ]


def test_failed_export_leaves_existing_files_unchanged(engine, tmp_path):
    path = tmp_path / "a.m3u8"
    path.write_text("mine")
    with pytest.raises(OutputExistsError):
        engine.exporter.write_playlist([], path)
    with pytest.raises(BadInputError, match="must end in"):
        engine.exporter.write_playlist([], tmp_path / "a.mp3", overwrite=True)
    with pytest.raises(BadInputError, match="No such file"):
        engine.exporter.write_playlist([], tmp_path / "nowhere/a.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.skipif(not shutil.which("mpv"), reason="needs mpv")
@pytest.mark.parametrize("relative", [True, False])
def test_mpv_plays_every_entry(engine, tmp_path, special_track_ids, relative):
    engine.exporter.write_playlist(special_track_ids, tmp_path / "a.m3u8", relative=relative)
    options = ["--no-config", "--load-scripts=no", "--ao=null", "--term-playing-msg=PLAYING"]
    process = subprocess.run(["mpv", *options, tmp_path / "a.m3u8"], capture_output=True, cwd="/")
    assert process.stdout.count(b"PLAYING") == len(special_track_ids)


def test_copy_to_directory_uses_fat_names_and_is_idempotent(engine, tmp_path):
    titles = ['What? <A:B> "x"|*.', "same", "SAME", "CON", "é" * 200]
    paths = [write_audio(tmp_path / f"m/{n}.mp3", title=title) for n, title in enumerate(titles)]
    engine.scanner.scan_directories([tmp_path / "m"])
    entries = [
        *(get_track_by_path(engine, path).id for path in (*paths, paths[0])),
        TrackReference("Ash", "Gull"),
    ]
    output_directory = tmp_path / "output_directory"
    output_directory.mkdir()
    (output_directory / "Same.mp3").write_text("mine")

    report = engine.exporter.copy_to_directory(entries, output_directory, "../Rain?")
    lines = [line for line in report.playlist_path.read_text().splitlines() if line[0] != "#"]
    assert [(output_directory / n).read_bytes() for n in lines] == [
        p.read_bytes() for p in (*paths, paths[0])
    ]
    assert (report.copied_count, report.skipped_entries) == (5, ["Ash - Gull"])
    assert (output_directory / "Same.mp3").read_text() == "mine"
    names = os.listdir(output_directory)
    assert len({name.lower() for name in names}) == 7
    assert not set("".join(names)) & set('<>:"\\|?*')
    assert "CON.mp3" not in names

    second_report = engine.exporter.copy_to_directory(entries, output_directory, "../Rain?")
    assert (
        second_report.copied_count,
        second_report.existing_count,
        os.listdir(output_directory),
    ) == (0, 5, names)
