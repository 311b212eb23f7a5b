"""Times the import of a Spotify extended history, compared with only parsing its JSON.

python -m benchmarks.importing [--tracks 100000] [--plays 500000] [--one-file]
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from itertools import batched
from pathlib import Path

import msgspec

from benchmarks.processes import SEGUE_EXECUTABLE, measure_command
from benchmarks.synthetic_data import generate_library, generate_plays, populate_store
from engine.engine import Engine
from engine.history.play import EndReason
from engine.library.track import Tags
from tests.support.histories import make_spotify_row

ROWS_PER_FILE = 16_000  # About the number in a real export.
_TITLE_SUFFIX_WEIGHTS = {"": 8, " - Remastered 2011": 1, " (feat. Elm)": 1}
_PARSE_SCRIPT = """import gc, json, pathlib, sys
gc.disable()
for path in pathlib.Path(sys.argv[1]).glob("*.json"): json.loads(path.read_bytes())"""


def write_spotify_export(
    output_directory: Path,
    track_count: int,
    play_count: int,
    rows_per_file: int = ROWS_PER_FILE,
    generate_tracks: Callable[[int], list[Tags]] = generate_library,
) -> Path:
    """Write an export, unless an earlier run completed it, and return `output_directory`.

    It has 10% more songs than a library of `track_count`, and 20% of its titles have a suffix.
    """
    completion_marker = output_directory / f".made-{track_count}-{play_count}"
    if completion_marker.exists():
        return output_directory
    output_directory.mkdir(parents=True, exist_ok=True)
    library = generate_tracks(track_count + track_count // 10)
    suffixes = random.Random(4).choices(
        list(_TITLE_SUFFIX_WEIGHTS), list(_TITLE_SUFFIX_WEIGHTS.values()), k=len(library)
    )
    songs = [
        (tags.artist, tags.title + suffix, tags.album)
        for tags, suffix in zip(library, suffixes, strict=True)
    ]
    rows = (
        make_spotify_row(songs[play.track_id], play.started_at, play.played)
        | {"reason_end": "fwdbtn" if play.ended is EndReason.SKIPPED else "trackdone"}
        for play in generate_plays(library, play_count)
    )
    for file_index, batch in enumerate(batched(rows, rows_per_file, strict=False)):
        path = output_directory / f"Streaming_History_Audio_{file_index * rows_per_file}.json"
        path.write_bytes(msgspec.json.format(msgspec.json.encode(batch)))
    completion_marker.touch()
    return output_directory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=100_000)
    parser.add_argument("--plays", type=int, default=500_000)
    parser.add_argument("--one-file", action="store_true", help="put all the plays in one file")
    arguments = parser.parse_args()
    rows_per_file = arguments.plays if arguments.one_file else ROWS_PER_FILE
    with tempfile.TemporaryDirectory() as temporary_directory:
        data_directory = Path(temporary_directory, "data")
        output_path = Path(temporary_directory, "output")
        export_directory = Path(temporary_directory, "export")
        write_spotify_export(export_directory, arguments.tracks, arguments.plays, rows_per_file)
        with closing(Engine(data_directory)) as engine:
            populate_store(engine, arguments.tracks, play_count=0)
        parse_command = (sys.executable, "-c", _PARSE_SCRIPT, export_directory)
        baseline = min(
            measure_command(*parse_command, data_directory=data_directory) for _ in range(3)
        )
        print(f"json.loads    {baseline.seconds:6.2f} s {baseline.peak_mb:5.0f} MB")
        import_command = (SEGUE_EXECUTABLE, "import", "--json", export_directory)
        for label in ("import", "import again"):
            usage = measure_command(
                *import_command, data_directory=data_directory, output_path=output_path
            )
            report = json.loads(output_path.read_bytes())
            print(
                f"{label:14}{usage.seconds:6.2f} s {usage.peak_mb:5.0f} MB,"
                f" {usage.seconds / baseline.seconds:.1f}× parsing;"
                f" {report['plays']:,} plays added, {report['matched_plays']:,} of them matched"
            )


if __name__ == "__main__":
    main()
