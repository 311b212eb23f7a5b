"""Compares audio analysis with bliss-audio: CPU time per track, and nearest-neighbor precision.

    python -m benchmarks.sound DIRECTORY

Each subdirectory of DIRECTORY is one soundtrack. Its name is the label for scoring, and neither
analyzer receives it.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import mutagen
import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from engine.audio.analyzer import AudioAnalyzer
from engine.audio.repository import AudioRepository
from engine.audio.result import FEATURE_COUNT, AnalysisResult
from engine.engine import Engine
from engine.library.track import Origin, Tags
from engine.parsing.uris import path_to_uri

MIN_DURATION_SECONDS = 45
NEIGHBOR_COUNT = 5
LARGE_TRACK_COUNT = 100_000


def find_labeled_tracks(directory):
    """Return each track's soundtrack, by path. Omits duplicates, which would match trivially."""
    directory = directory.absolute()
    paths_by_signature = {}
    for path in sorted(directory.glob("*/**/*")):
        if path.suffix in {".flac", ".m4a", ".mp3", ".ogg", ".opus"} and path.is_file():
            audio = mutagen.File(path)
            if audio is not None and audio.info.length > MIN_DURATION_SECONDS:
                paths_by_signature.setdefault((path.stat().st_size, audio.info.length), path)
    return {path: path.relative_to(directory).parts[0] for path in paths_by_signature.values()}


def read_cpu_seconds():
    """Return the CPU time of this process and its finished children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def analyze_with_segue(paths, data_directory):
    """Return the embeddings by path, and the CPU time including worker start-up and storage."""
    with closing(Engine(data_directory)) as engine:
        tags_by_uri = {path_to_uri(path): Tags("") for path in paths}
        ids_by_uri = engine.tracks.save_tracks(tags_by_uri, Origin.FILE)
        start_time = read_cpu_seconds()
        engine.audio.analyze_pending()
        vectors = engine.audio.get_embeddings().vectors
        cpu_seconds = read_cpu_seconds() - start_time
    vectors_by_path = {path: vectors[ids_by_uri[path_to_uri(path)]] for path in paths}
    return {path: vector for path, vector in vectors_by_path.items() if vector.any()}, cpu_seconds


def analyze_with_bliss(paths):
    from bliss_audio import Song

    start_time = read_cpu_seconds()
    vectors = [Song(os.fspath(path)).analysis for path in paths]
    return np.array(vectors), read_cpu_seconds() - start_time


def compute_neighbor_precision(vectors, labels):
    """Return the fraction of each track's nearest neighbors that share its label."""
    distances = cdist(vectors, vectors)
    np.fill_diagonal(distances, np.inf)
    return (labels[distances.argsort(1)[:, :NEIGHBOR_COUNT]] == labels[:, None]).mean()


def compare_with_bliss(music_directory, data_directory):
    labels_by_path = find_labeled_tracks(music_directory)
    vectors_by_path, cpu_seconds = analyze_with_segue(list(labels_by_path), data_directory)
    labels = np.array([labels_by_path[path] for path in vectors_by_path])
    count = len(labels)
    precision = compute_neighbor_precision(list(vectors_by_path.values()), labels)
    chance_precision = ((labels == labels[:, None]).sum() - count) / (count * (count - 1))
    print(f"{count} of {len(labels_by_path)} tracks decode, from {len(set(labels))} soundtracks")
    print(f"{'':20}{'CPU ms a track':>16}{'same soundtrack':>18}")
    print(f"{'chance':20}{'':16}{chance_precision:18.1%}")
    print(f"{'Segue':20}{1000 * cpu_seconds / count:16.0f}{precision:18.1%}")
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            future = executor.submit(analyze_with_bliss, list(vectors_by_path))
            bliss_vectors, bliss_seconds = future.result()
    except BrokenProcessPool:
        print("bliss-audio crashed. Its wheels need a processor with AVX-512.")
        return
    # bliss-audio is scored on its raw or its standardized features, whichever is better.
    bliss_precision = max(
        compute_neighbor_precision(vectors, labels)
        for vectors in (bliss_vectors, bliss_vectors / bliss_vectors.std(0))
    )
    print(f"{'bliss-audio ' + version('bliss-audio'):20}", end="")
    print(f"{1000 * bliss_seconds / count:16.0f}{bliss_precision:18.1%}")
    speedup = bliss_seconds / cpu_seconds
    print(f"{'Segue leads by':20}{speedup:15.1f}x{precision / bliss_precision:17.2f}x")
    print(f"{'target':20}{10:15.1f}x{1.25:17.2f}x")


def measure_large_library(data_directory):
    rng = np.random.default_rng(0)
    features = rng.standard_normal((LARGE_TRACK_COUNT, 2 * FEATURE_COUNT), np.float32).astype("<f2")
    with closing(Engine(data_directory)) as engine:
        tags_by_uri = {f"file:///{index}": Tags("") for index in range(LARGE_TRACK_COUNT)}
        engine.tracks.save_tracks(tags_by_uri, Origin.FILE)
        repository = AudioRepository(engine.store)
        results = (AnalysisResult(row.tobytes()) for row in features)
        repository.save_results(zip(repository.list_pending_jobs(), results, strict=True))
        print(f"\nAt {LARGE_TRACK_COUNT:,} tracks, with synthetic features, in CPU ms")
        for label, operation in (
            ("compute embeddings", engine.audio.analyze_pending),
            ("find nothing to do", engine.audio.analyze_pending),
            ("load embeddings", AudioAnalyzer(engine.store, engine.paths).get_embeddings),
        ):
            start_time = read_cpu_seconds()
            operation()
            print(f"{label:20}{1000 * (read_cpu_seconds() - start_time):16.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    music_directory = parser.parse_args().directory
    with tempfile.TemporaryDirectory() as temporary_directory, threadpool_limits(1):
        compare_with_bliss(music_directory, Path(temporary_directory, "real"))
        measure_large_library(Path(temporary_directory, "large"))


if __name__ == "__main__":
    main()
