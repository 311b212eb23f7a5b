"""Benchmarks of the command line. Each measures a whole process, including its start-up."""

import random
import sys
from contextlib import closing
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from benchmarks.classical_library import MOVEMENTS_PER_WORK
from benchmarks.importing import write_spotify_export
from benchmarks.performance.trial import Trial
from benchmarks.processes import measure_command
from engine.engine import Engine
from engine.library.track import Origin

FAST_COMMAND_RUN_COUNT = 5
# Writes the rows of a history export as they are stored, without formatting dates or names.
_DUMP_SCRIPT = """import csv, sqlite3, sys
rows = sqlite3.connect(sys.argv[1]).execute(
    "SELECT started_at, artist, title, album, duration, played, ended, chosen_by, source, uri,"
    " plays.id FROM plays JOIN tracks ON tracks.id = track_id ORDER BY started_at")
with open(sys.argv[2], "w", encoding="utf-8", newline="") as file:
    csv.writer(file).writerows(rows)"""


def measure_commands(trial: Trial) -> None:
    run_segue = trial.run_segue
    output_directory = trial.temporary_directory
    _set_realistic_durations(trial)
    _compare_with_baseline(trial, "`--help`", ["--help"], "import click", max_ratio=2)

    export_directory = write_spotify_export(
        trial.get_cache_path("export"),
        trial.track_count,
        trial.play_count,
        generate_tracks=trial.shape.generate_library,
    )
    run_segue("`import`, a Spotify history", "import", "--json", export_directory)
    assert trial.read_json_output()["plays"] == trial.play_count
    run_segue("`import`, 20 playlists", "import", "--json", *_write_playlists(trial))
    import_report = trial.read_json_output()
    assert import_report["matched_entries"] > 0.99 * import_report["entries"]

    run_segue("`next`, first after the import", "next")
    run_segue("`train`", "train")
    _compare_with_baseline(
        trial, "`next`", ["next", "--json"], "import numpy, scipy.sparse", max_ratio=6
    )
    _check_track_count(trial, 10)
    run_segue("`continue`", "continue", "List 1", run_count=2)
    _measure_mix_commands(trial)
    run_segue("`feedback`", "feedback", "more", run_count=2)
    run_segue("`tracks --json`", "tracks", "--json")
    run_segue("`tracks QUERY`", "tracks", trial.library[0].title, run_count=2)
    run_segue("`playlists --json`", "playlists", "--json", run_count=2)
    playlist_path = output_directory / "list.xspf"
    run_segue("`export`, a tenth of the library", "export", "List 0", "-o", playlist_path)
    run_segue("`copy`, 40 tracks", "copy", "List 1", output_directory / "device")
    run_segue("`history -n 20`", "history", "-n", 20, run_count=2)
    _compare_history_exports(trial)
    run_segue("`backup`", "backup", output_directory / "backup")


def _measure_mix_commands(trial: Trial) -> None:
    run_segue = trial.run_segue
    first, last = trial.library[0], trial.library[-1]
    start, end = (f"{tags.artist} {tags.album} {tags.title}" for tags in (first, last))
    run_segue("`mix`, 50 tracks", "mix", "--artist", first.artist, "-n", 50, "--json", run_count=2)
    _check_track_count(trial, 50)
    scope = ("--genre", first.genre.partition(";")[0], "--years", f"{first.year // 10}0s")
    run_segue("`mix`, a scope", "mix", *scope, run_count=2)
    run_segue("`radio`", "radio", "--artist", first.artist)
    run_segue("`next`, on a radio", "next", run_count=2)
    run_segue("`radio --off`", "radio", "--off")
    run_segue("`mixes`, first of the day", "mixes")
    run_segue("`mixes --export`", "mixes", "--export", trial.temporary_directory / "mixes")
    run_segue("`path`", "path", start, end, run_count=2)
    run_segue("`reorder`, 40 tracks", "reorder", "List 1", run_count=2)
    run_segue("`rate`", "rate", 5, start, run_count=2)


def _check_track_count(trial: Trial, expected_count: int) -> None:
    """The last output may differ from `expected_count`, because works are never divided."""
    assert abs(len(trial.read_json_output()) - expected_count) < MOVEMENTS_PER_WORK


def measure_destructive_commands(trial: Trial) -> None:
    """Run this last: it deletes data that the other stages need."""
    trial.run_segue("`forget`, one play", "forget", "--last", 1)
    trial.run_segue("`imports --undo`", "imports", "--undo", 1)
    trial.run_segue("`restore`", "restore", "--force", trial.temporary_directory / "backup")


def _compare_with_baseline(
    trial: Trial, feature: str, arguments: list[str], baseline_code: str, max_ratio: int
) -> None:
    """Compare `segue ARGUMENTS` with `python -c BASELINE_CODE`."""
    usage = trial.run_segue(feature, *arguments, run_count=FAST_COMMAND_RUN_COUNT)
    baseline = min(
        measure_command(sys.executable, "-c", baseline_code, data_directory=trial.data_directory)
        for _ in range(FAST_COMMAND_RUN_COUNT)
    )
    trial.record_ratio(f"{feature} ÷ `{baseline_code}`", usage, baseline, f"at most {max_ratio}")


def _compare_history_exports(trial: Trial) -> None:
    """Compare each export of the whole history with a dump by `sqlite3` and `csv`."""
    database_path = trial.data_directory / "segue.db"
    dump_path = trial.temporary_directory / "dump.csv"
    command = (sys.executable, "-c", _DUMP_SCRIPT, database_path, dump_path)
    baseline = measure_command(*command, data_directory=trial.data_directory)
    for feature, arguments in (
        ("`history --json`", ["--json"]),
        ("`history -o log.csv`", ["-o", str(trial.temporary_directory / "log.csv")]),
    ):
        usage = trial.run_segue(feature, "history", *arguments)
        trial.record_ratio(f"{feature} ÷ `sqlite3` and `csv`", usage, baseline, "at most 1.3")


def _set_realistic_durations(trial: Trial) -> None:
    """Replace the scanned durations. At half a second per file, no play could count as a skip."""
    get_position = attrgetter("album", "title", "number")
    durations = {get_position(tags): tags.duration for tags in trial.library}
    with closing(Engine(trial.data_directory)) as engine:
        engine.audio.set_enabled(False)
        tags_by_uri = {
            track.uri: replace(track.tags, duration=durations[get_position(track.tags)])
            for track in engine.tracks.get_all_tracks()
        }
        engine.tracks.save_tracks(tags_by_uri, Origin.FILE)


def _write_playlists(trial: Trial) -> list[Path]:
    """Write playlists of Windows paths, so that each entry must be matched by its path suffix."""
    rng = random.Random(5)
    paths = [trial.temporary_directory / f"List {index}.m3u8" for index in range(20)]
    track_paths = map(trial.shape.get_relative_path, trial.library)
    audio_paths = [path for path in track_paths if not path.endswith(".cue")]
    for index, path in enumerate(paths):
        entries = rng.sample(audio_paths, 40 if index else trial.track_count // 10)
        lines = (f"E:/Music/{entry}\n".replace("/", "\\") for entry in entries)
        path.write_text("".join(lines), encoding="utf-8")
    return paths
