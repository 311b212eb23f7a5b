"""Input that exceeds a documented limit is rejected within bounded CPU time and memory."""

import json
import resource
import subprocess
import sys
import zipfile

import pytest

from tests.support.audio import write_audio
from tests.support.commands import SEGUE_COMMAND, encode_request
from tests.support.histories import START_TIME, TIDE, make_spotify_export, make_zip

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the rlimits")

MB = 2**20
MAX_CPU_SECONDS = 15
MAX_MEMORY_BYTES = 600 * MB
HISTORY_JSON = make_spotify_export([(TIDE, START_TIME)])
# Each entity expands to ten of the previous one.
NESTED_ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
DOCTYPE = f'<?xml version="1.0"?><!DOCTYPE x [<!ENTITY e0 "ha">{NESTED_ENTITIES}]>'


def set_resource_limits():
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def run_with_limits(*arguments, stdin=b""):
    command = [*SEGUE_COMMAND, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, preexec_fn=set_resource_limits)


@pytest.fixture(autouse=True)
def single_blas_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # OpenBLAS reserves memory for each thread.


def make_text_writer(prefix, repeated_text="", repeat_count=0):
    return lambda path: path.write_text(prefix + repeated_text * repeat_count)


def make_sparse_writer(prefix, size_bytes):
    def write_file(path):
        with path.open("w") as file:
            file.write(prefix)
            file.truncate(size_bytes)

    return write_file


def make_zip_writer(declared_size_bytes):
    def write_file(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.json", HISTORY_JSON)
            archive.getinfo("a.json").file_size = declared_size_bytes

    return write_file


def write_zip_with_many_files(path):
    path.write_bytes(make_zip({f"{number}.json": "" for number in range(5001)}))


# File name to (writer, expected part of the error message).
OVERSIZED_INPUTS = {
    "large.json": (make_sparse_writer(HISTORY_JSON, 512 * MB + 1), "512 MB"),
    "large.m3u": (make_sparse_writer("#EXTM3U\n", 64 * MB + 1), "64 MB"),
    "member.zip": (make_zip_writer(512 * MB + 1), "512 MB"),
    "unpacked.zip": (make_zip_writer(2048 * MB + 1), "2,048 MB"),
    "files.zip": (write_zip_with_many_files, "files to read exceeds the limit of 5,000"),
    "lines.m3u": (make_text_writer("#EXTM3U", "\n", 63 * MB), "2,000,000 lines"),
    "objects.json": (make_text_writer('{"playlists": [', "{},", 20 * MB), "2,000,000 lines"),
    "entries.m3u": (make_text_writer("#EXTM3U\n", "a.mp3\n", 1_900_000), "250,000 entries"),
    "entries.csv": (make_text_writer("artist,title\n", "a,b\n", 1_900_000), "250,000 entries"),
    "entries.xspf": (
        make_text_writer("<playlist><trackList>", "<track><title>a</title></track>", 1_900_000),
        "250,000 entries",
    ),
    "deep.xspf": (make_text_writer("<playlist>", "<a>", 20 * MB), "100 deep"),
    "deep.xml": (make_text_writer("<plist><key>Tracks</key>", "<array>", MB), "100 levels deep"),
    "deep.json": (make_text_writer(HISTORY_JSON[:-2] + ', "x":', "[", 20 * MB), "nested"),
    "expansion.xml": (make_text_writer(f"{DOCTYPE}<rhythmdb>&e12;</rhythmdb>"), "entities"),
    "expansion.xspf": (make_text_writer(f"{DOCTYPE}<playlist>&e12;</playlist>"), "entities"),
}


@pytest.mark.parametrize("file_name", OVERSIZED_INPUTS)
def test_import_rejects_input_that_exceeds_a_limit(file_name, engine, tmp_path):
    write_file, expected_message = OVERSIZED_INPUTS[file_name]
    path = tmp_path / file_name
    write_file(path)
    result = run_with_limits("import", path)
    path.unlink()
    assert result.returncode == 1
    (error_line,) = result.stderr.decode().splitlines()
    assert file_name in error_line
    assert expected_message in error_line
    assert not engine.importer.list_imports()


def test_scan_skips_oversized_files_and_truncates_oversized_tags(engine, tmp_path):
    write_audio(tmp_path / "a.flac", title="(feat. " * 500_000, artist="a & " * 500_000)
    make_sparse_writer('FILE "a.flac" WAVE\n', 2048 * MB)(tmp_path / "a.cue")
    make_sparse_writer("#EXTM3U\n", 2048 * MB)(tmp_path / "a.m3u")
    result = run_with_limits("scan", tmp_path)
    assert result.returncode == 0
    assert b"64 MB" in result.stderr
    (track,) = engine.tracks.get_all_tracks()
    assert len(track.tags.title) == len(track.tags.artist) == 1000


def test_server_rejects_requests_that_exceed_a_limit_and_keeps_serving():
    requests = (
        encode_request("add_tracks", tracks=[{"uri": "a", "title": "a" * 64 * MB}]),
        b"[" + b"1," * (30 * MB) + b"1]\n",
        b"[" * (60 * MB) + b"\n",
        encode_request("add_tracks", tracks=[{"uri": "a" * 8193, "title": "a"}]),
        encode_request("add_tracks", tracks=[{"uri": "a", "title": "a" * 4097}]),
        encode_request("next_up", count=100_001),
        encode_request("add_tracks", tracks=[{"uri": "a" * 8192, "title": "(" * 4096}]),
        encode_request("next_up", count=100_000),
    )
    result = run_with_limits("serve", stdin=b"".join(requests))
    assert (result.returncode, result.stderr) == (0, b"")
    *error_responses, add_response, next_up_response = map(json.loads, result.stdout.splitlines())
    error_codes = [response["error"]["code"] for response in error_responses]
    assert error_codes == [-32600, -32600, -32700, -32602, -32602, -32602]
    assert add_response["result"] == {"tracks": 1}
    assert len(next_up_response["result"]) == 1
