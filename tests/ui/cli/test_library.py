import os
import subprocess
import sys
from pathlib import Path

from tests.support.audio import write_audio
from tests.support.commands import invoke_cli, run_segue
from tests.support.scanned_library import get_played_uris, get_track_by_path, record_play


def run_json(*arguments):
    return run_segue(*arguments, "--json")


def test_segue_home_expands_a_tilde(isolated_home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEGUE_HOME", "~/state")
    run_segue("tracks")
    assert (isolated_home / "state" / "segue.db").exists()


def test_scan_list_export_copy_and_remove(tmp_path):
    music = tmp_path / "music"
    song = write_audio(music / "a.flac", title="Marée", artist="Ash", album="Bay")
    write_audio(music / "b.flac", title="Gull\x1b[2J\nx", artist="Elm")
    (music / os.fsdecode(b"bad\x85\x1b.mp3")).write_text("no")
    (music / "Rain.m3u").write_text("a.flac\ngone.mp3\n")

    scanned = invoke_cli("scan", music)
    assert scanned.stdout == "2 tracks: 2 added, 1 unreadable, 1 playlist read\n"
    assert "bad…\ufffd.mp3" in scanned.stderr
    assert run_json("scan")["unreadable"] == 1
    assert run_json("tracks", "MAREE", "ash") == [
        {"uri": song.as_uri(), "artist": "Ash", "title": "Marée", "album": "Bay"}
        | {"duration": 0.5, "available": True, "genres": [], "year": None, "rating": None}
    ]
    assert invoke_cli("tracks", "gull").stdout == "Elm\tGull\ufffd[2J x\t\t0:00\n"
    rain = {"name": "Rain", "tracks": [song.as_uri()], "missing": ["gone.mp3"]}
    assert run_json("playlists") == [rain]

    output_path = tmp_path / "out.m3u8"
    assert invoke_cli("export", "rain", "-o", output_path).exit_code == 0
    assert "--force" in invoke_cli("export", "rain", "-o", output_path).stderr
    invoke_cli("export", music / "Rain.m3u", "-o", output_path, "--relative", "--force")
    assert "\nmusic/a.flac\n" in output_path.read_text()
    assert "Copied 1 file" in invoke_cli("copy", "Rain", tmp_path / "stick").stdout

    assert run_json("folders") == [str(music)]
    assert (
        run_json("folders", "--remove", music) == run_json("tracks") == run_json("playlists") == []
    )


def test_errors_are_one_line(tmp_path):
    for arguments in (("scan", tmp_path / "x"), ("export", "x", "-o", tmp_path / "a.csv")):
        result = invoke_cli(*arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)


def test_playlists_are_utf8_in_an_ascii_locale(tmp_path):
    song = write_audio(tmp_path / "Отлив/引き潮.mp3")
    (tmp_path / "Rain.m3u").write_text("Отлив/引き潮.mp3\n", "utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    for arguments in ("scan .", "export Rain -o out.m3u"):
        command = [Path(sys.executable).with_name("segue"), *arguments.split()]
        subprocess.run(command, cwd=tmp_path, env=ascii_only, check=True)

    assert (tmp_path / "out.m3u").read_text("utf-8").endswith(f"\n{song}\n")


def test_existing_files_disambiguate_similar_encodings(tmp_path):
    playlist_files = {
        "Czech": ("Dvořák/Měsíčku.flac", "cp1250"),
        "Polish": ("Łódź/Żółta łąka.flac", "cp1250"),
        "Slovak": ("Šťastie.flac", "cp1250"),
        "Western": ("Søren/Crème.flac", "cp1252"),
        "Turkish": ("Barış/Dağlar.flac", "cp1254"),
    }
    for name, (path, encoding) in playlist_files.items():
        write_audio(tmp_path / path)
        (tmp_path / f"{name}.m3u").write_text(path, encoding)
    invoke_cli("scan", tmp_path)
    assert {playlist["name"]: playlist["tracks"] for playlist in run_json("playlists")} == {
        name: [(tmp_path / path).as_uri()] for name, (path, _) in playlist_files.items()
    }


def test_playlist_may_mix_encodings(tmp_path):
    names = {"Café.flac": "cp1252", "Björk/Jóga.flac": "utf-8", "Noël à Paris.flac": "utf-8"}
    songs = [write_audio(tmp_path / name).as_uri() for name in names]
    (tmp_path / "All.m3u").write_bytes(
        b"\n".join(map(str.encode, names, names.values(), strict=True))
    )
    invoke_cli("scan", tmp_path)
    assert run_json("playlists")[0]["tracks"] == songs


def test_pruned_tracks_are_hidden_and_return_with_their_history(engine, tmp_path):
    music = tmp_path / "music"
    for title in "abc":
        write_audio(music / f"{title}.flac", title=title, artist="Ash")
    invoke_cli("scan", music)
    record_play(engine, get_track_by_path(engine, music / "a.flac").id)
    (music / "a.flac").rename(tmp_path / "a.flac")
    (music / "b.flac").unlink()

    assert "Took 2 tracks off" in invoke_cli("scan", "--prune").stderr
    assert [track["title"] for track in run_json("tracks")] == ["c"]
    assert [play["title"] for play in run_json("history")] == ["a"]

    (tmp_path / "a.flac").rename(music / "back.flac")
    invoke_cli("scan")
    assert [track["title"] for track in run_json("tracks")] == ["a", "c"]
    assert get_played_uris(engine) == [(music / "back.flac").as_uri()]
