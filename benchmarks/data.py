"""Readers of the public listening histories and playlists that the benchmarks take as a folder."""

import gzip
import random
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from engine.engine import Engine
from engine.history.play import Play
from engine.library.track import Origin, Tags

Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    """The rows of a gzipped TSV file. Those that name a track gain a `uri`."""
    header, *lines = (
        line.split("\t") for line in gzip.decompress(path.read_bytes()).decode().splitlines()
    )
    rows = [dict(zip(header, cells, strict=True)) for cells in lines]
    for row in rows:
        if "title" in row:
            row["uri"] = f"song:{row['artist']}:{row['title']}"
    return rows


def list_listener_files(data: Path, group: str, numbers: Sequence[int] = range(100)) -> list[Path]:
    """The histories of the "train" or "test" group whose names start with one of `numbers`."""
    files = sorted((data / "listeners" / group).glob("*.tsv.gz"))
    return [path for path in files if int(path.name[:2]) in numbers]


def group_playlists(rows: Sequence[Row]) -> list[list[Row]]:
    return [list(entries) for _, entries in groupby(rows, lambda row: row["playlist"])]


def build_tags(rows: Sequence[Row]) -> dict[str, Tags]:
    """The tracks that the rows name, in an order that says nothing of when they were played."""
    tags = {
        row["uri"]: Tags(
            row["title"],
            row["artist"],
            row["album"],
            duration=float(row["duration_s"] or 0) or None,
        )
        for row in rows
    }
    return _shuffle_tracks(tags)


def pad_library(tags: dict[str, Tags]) -> dict[str, Tags]:
    """Return a library in which about three quarters of the tracks are never played.

    A history names only tracks that are played at some time. Trained on those alone, a model would
    learn that an unplayed track is about to be played. Each artist gains unplayed tracks, and every
    second one an unplayed counterpart. Their track counts are drawn from other artists, because a
    count proportional to the artist's own would reveal its future plays.
    """
    rng = random.Random(1)
    tracks_by_artist: dict[str, list[Tags]] = {}
    for track in tags.values():
        tracks_by_artist.setdefault(track.artist, []).append(track)
    track_counts = list(map(len, tracks_by_artist.values()))
    library = dict(tags)

    def add_tracks(templates: list[Tags], count: int, prefix: str = "") -> None:
        for template in rng.choices(templates, k=count):
            title = f"unplayed {len(library)}"
            album = template.album and prefix + template.album
            library[f"padding:{len(library)}"] = Tags(
                title, prefix + template.artist, album, duration=template.duration
            )

    for tracks in tracks_by_artist.values():
        add_tracks(tracks, sum(rng.choices(track_counts, k=3)))
        if rng.random() < 0.5:
            add_tracks(tracks, rng.choice(track_counts), "other ")
    return _shuffle_tracks(library)


def build_plays(rows: Sequence[Row], ids: dict[str, int]) -> list[Play]:
    return [
        Play(
            ids[row["uri"]],
            float(row["started_at"]),
            float(row["played_s"]) if row["played_s"] else None,
        )
        for row in rows
    ]


@contextmanager
def create_engine(tags: dict[str, Tags]) -> Iterator[tuple[Engine, dict[str, int]]]:
    """An engine in a temporary home that holds these tracks, and their ids."""
    with tempfile.TemporaryDirectory() as home:
        engine = Engine(Path(home))
        yield engine, engine.tracks.save_tracks(tags, Origin.HOST)
        engine.close()


def _shuffle_tracks(tags: dict[str, Tags]) -> dict[str, Tags]:
    return {uri: tags[uri] for uri in random.Random(0).sample(sorted(tags), len(tags))}
