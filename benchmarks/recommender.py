"""The recommender's latency and memory on real histories: `python -m benchmarks.recommender DATA`.

It serves one user's history, and then all users' histories concatenated into one.
"""

import argparse
import tempfile
import time
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import (
    Row,
    build_plays,
    build_tags,
    list_listener_files,
    pad_library,
    read_rows,
)
from benchmarks.rpc_client import RpcClient
from engine.library.track import Tags

REQUEST_COUNT = 300
SECONDS_PER_DAY = 86400


def concatenate_histories(histories: list[list[Row]]) -> list[Row]:
    """Join `histories` a day apart, renaming tracks so that none is shared. Modifies the rows."""
    timestamps = [np.array([row["started_at"] for row in history], float) for history in histories]
    spans = (np.ptp(times) + SECONDS_PER_DAY for times in timestamps[:-1])
    start_times = np.cumsum([0, *spans]) + SECONDS_PER_DAY
    for user, history in enumerate(histories):
        shifted_times = timestamps[user] - timestamps[user][0] + start_times[user]
        for row, started_at in zip(history, shifted_times, strict=True):
            row["started_at"] = str(started_at)
            for column in filter(row.get, ("uri", "artist", "album")):
                row[column] += f" of {user}"
    return list(chain.from_iterable(histories))


def replay_plays(
    client: RpcClient, replayed: list[dict[str, Any]], all_plays: list[dict[str, Any]], rules: bool
) -> None:
    """Call `next_up` before logging each of `replayed`, and `continue_playlist` for every third."""
    for index, play in enumerate(replayed):
        params = {"rules": rules, "at": play["started_at"]}
        client.call_method("next_up", count=3 if rules else 20, **params)
        client.call_method("log_plays", plays=[play])
        if index % 3 == 0:
            offset = index * len(all_plays) // REQUEST_COUNT
            seeds = [seed["uri"] for seed in all_plays[offset : offset + 30]]
            client.call_method("continue_playlist", tracks=seeds, count=20, **params)


def measure_server(rows: list[Row], library: dict[str, Tags]) -> dict[str, float]:
    fields = ("title", "artist", "album", "duration")
    tracks = [
        {"uri": uri, **{field: getattr(tags, field) for field in fields}}
        for uri, tags in library.items()
    ]
    uris = list(library)
    plays = [
        {"uri": uris[play.track_id], "started_at": play.started_at, "played": play.played}
        for play in build_plays(rows, {uri: index for index, uri in enumerate(uris)})
    ]
    metrics = {"tracks": len(tracks), "plays": len(plays)}
    with tempfile.TemporaryDirectory() as data_directory:
        with RpcClient(Path(data_directory)) as client:
            client.send_in_batches("add_tracks", "tracks", tracks)
            client.send_in_batches("log_plays", "plays", plays[: -2 * REQUEST_COUNT])
            client.latencies.clear()
            client.call_method("train")
            metrics["train, s"] = client.pop_percentile_ms("train", 50) / 1000
            for rules, replayed in (
                (False, plays[-2 * REQUEST_COUNT : -REQUEST_COUNT]),
                (True, plays[-REQUEST_COUNT:]),
            ):
                replay_plays(client, replayed, plays, rules)
                for method in ("next_up", "continue_playlist"):
                    name = f"{method} p95, rules {'on' if rules else 'off'}, ms"
                    metrics[name] = client.pop_percentile_ms(method, 95)
            metrics["log_plays median, ms"] = client.pop_percentile_ms("log_plays", 50)
            metrics["peak memory, MB"] = client.read_server_usage().peak_mb
        start_time = time.perf_counter()
        with RpcClient(Path(data_directory)) as client:
            client.call_method("next_up", count=3, rules=True, at=plays[-1]["started_at"])
            metrics["restart to first answer, s"] = time.perf_counter() - start_time
    return metrics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    dataset_directory = parser.parse_args().data
    histories = [
        read_rows(path)
        for group in ("train", "test")
        for path in list_listener_files(dataset_directory, group)
    ]
    single_user = measure_server(histories[0], pad_library(build_tags(histories[0])))
    all_rows = concatenate_histories(histories)
    all_users = measure_server(all_rows, build_tags(all_rows))
    print("| | One listener | All as one |\n|---|---|---|")
    for name in single_user:
        print(f"| {name} | {round(single_user[name], 1):,} | {round(all_users[name], 1):,} |")


if __name__ == "__main__":
    main()
