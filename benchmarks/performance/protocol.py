"""Benchmarks of `segue serve`, from an empty data directory. Memory is the server's peak so far.

`train` is omitted, because it runs the same worker as the `train` command.
"""

import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from statistics import median

from benchmarks.performance.trial import Trial
from benchmarks.processes import ResourceUsage
from benchmarks.rpc_client import RpcClient
from benchmarks.synthetic_data import generate_plays
from engine.engine import Engine
from engine.parsing.uris import split_time_range

REQUEST_COUNT = 30
_REPEATED_METHODS = (
    *("log_plays", "next_up", "suggest", "continue_playlist"),
    *("mix", "find_path", "reorder_tracks", "set_rating"),
)
_TRACK_FIELDS = ("title", "artist", "album", "duration", "genre", "year", "number")


def measure_protocol(trial: Trial) -> None:
    _measure_host_library(trial)
    _measure_cue_tracks(trial)


def _measure_cue_tracks(trial: Trial) -> None:
    """Measure requests for the scanned library's cue sheet tracks, if it has any."""
    with closing(Engine(trial.data_directory)) as engine:
        uris = [track.uri for track in engine.tracks.get_all_tracks()]
    range_uris = [uri for uri in uris if split_time_range(uri)[1]]
    if not range_uris:
        return
    rng = random.Random(9)
    with RpcClient(trial.data_directory) as client:
        for _ in range(REQUEST_COUNT):
            assert client.call_method(
                "continue_playlist", tracks=rng.sample(range_uris, 10), count=20
            )
        peak_mb = client.read_server_usage().peak_mb
        usage = ResourceUsage(median(client.latencies["continue_playlist"]), peak_mb)
        trial.record_usage("Plugin: `continue_playlist`, cue sheet tracks, median", usage)


def _measure_host_library(trial: Trial) -> None:
    rng = random.Random(6)
    tracks = [
        {"uri": f"host:{index}", **{field: getattr(tags, field) for field in _TRACK_FIELDS}}
        for index, tags in enumerate(trial.library)
    ]
    uris = [track["uri"] for track in tracks]
    playlists = [{"name": f"List {index}", "tracks": rng.sample(uris, 40)} for index in range(20)]
    plays = [
        {"uri": uris[play.track_id], "started_at": play.started_at, "played": play.played}
        for play in generate_plays(trial.library, trial.play_count)
    ]
    with RpcClient(trial.temporary_directory / "host") as client:

        @contextmanager
        def measure_calls(method: str, label: str) -> Iterator[None]:
            cpu_before = client.read_server_usage().cpu_seconds
            yield
            _, peak_mb, cpu_after = client.read_server_usage()
            total_seconds = sum(client.latencies.pop(method))
            usage = ResourceUsage(total_seconds, peak_mb, cpu_after - cpu_before)
            trial.record_usage(f"Plugin: `{method}`, {label}", usage)

        client.call_method("log_plays", plays=[])  # Waits for the server to start.
        client.latencies.clear()
        with measure_calls("add_tracks", "all"):
            client.send_in_batches("add_tracks", "tracks", tracks)
        with measure_calls("add_playlists", "20"):
            client.send_in_batches("add_playlists", "playlists", playlists)
        with measure_calls("log_plays", "all"):
            client.send_in_batches("log_plays", "plays", plays[:-REQUEST_COUNT])
        with measure_calls("next_up", "first"):
            client.call_method("next_up", count=3, at=plays[-REQUEST_COUNT]["started_at"])
        for play in plays[-REQUEST_COUNT:]:
            request_time = play["started_at"]
            assert client.call_method("next_up", count=3, at=request_time)
            seeds = rng.choice(playlists)["tracks"]
            assert client.call_method("continue_playlist", tracks=seeds, count=20, at=request_time)
            assert client.call_method("suggest", count=10, at=request_time)
            artists = [rng.choice(trial.library).artist]
            assert client.call_method("mix", artists=artists, count=50, at=request_time)
            assert client.call_method("find_path", start=seeds[0], end=seeds[1], count=12)
            assert client.call_method("reorder_tracks", tracks=seeds)
            client.call_method("set_rating", uri=seeds[0], rating=4)
            client.call_method("log_plays", plays=[play])
        for method in _REPEATED_METHODS:
            peak_mb = client.read_server_usage().peak_mb
            usage = ResourceUsage(median(client.latencies.pop(method)), peak_mb)
            trial.record_usage(f"Plugin: `{method}`, median", usage)
        with measure_calls("get_mixes", "first of the day"):
            assert client.call_method("get_mixes")
        with measure_calls("set_radio", "an artist"):
            assert client.call_method("set_radio", artists=artists)
        with measure_calls("next_up", "on a radio"):
            assert client.call_method("next_up", count=3)
