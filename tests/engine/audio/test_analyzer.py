import subprocess
import sys
import threading
from contextlib import closing

import numpy as np
import pytest

from engine.audio import analyzer
from engine.audio.types import AnalysisReport
from engine.engine import Engine
from engine.errors import CancelledError
from engine.parsing.uris import path_to_uri
from engine.store.types import Topic
from tests.support.audio import write_audio, write_tags
from tests.support.library import add_tracks, make_unrelated_tags, record_plays
from tests.support.music import SYNTHESIZERS, synthesize_drums


def add_audio_files(engine, directory, samples_by_name):
    """Write and scan one file for each item of `samples_by_name`, and return the track ids."""
    uris = [
        path_to_uri(write_audio(directory / name, samples=each))
        for name, each in samples_by_name.items()
    ]
    engine.scanner.scan_directories([directory])
    ids = engine.tracks.get_ids_by_uri(uris)
    return [ids[uri] for uri in uris]


def get_embedded_ids(engine):
    return np.flatnonzero(engine.audio.get_embeddings().clusters).tolist()


@pytest.fixture
def track_ids(engine, tmp_path):
    return add_audio_files(
        engine,
        tmp_path,
        {
            f"{synthesize.__name__.removeprefix('synthesize_')}.flac": synthesize(0)
            for synthesize in SYNTHESIZERS
        },
    )


def test_nearest_neighbors_share_a_synthesizer_in_any_format(engine, tmp_path):
    samples_by_name = {
        f"{synthesize.__name__}\udc85.{extension}": synthesize(seed)
        for synthesize in SYNTHESIZERS
        for seed, extension in enumerate(["flac", "mp3", "opus"])
    }
    ids = add_audio_files(engine, tmp_path, samples_by_name)
    assert get_embedded_ids(engine) == []

    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=9)

    vectors = engine.audio.get_embeddings().vectors[ids]
    nearest = np.argsort(-vectors @ vectors.T)[:, :3]
    assert (nearest // 3 == np.arange(9)[:, None] // 3).all()


def test_revision_changes_only_with_new_features_and_new_tracks_get_a_row(engine, track_ids):
    engine.audio.analyze_pending()
    assert engine.get_revisions()[Topic.SOUND] == 1
    (newest,) = add_tracks(engine, make_unrelated_tags(1))

    assert engine.audio.analyze_pending() == AnalysisReport()

    assert engine.get_revisions()[Topic.SOUND] == 1
    assert not engine.audio.get_embeddings().vectors[newest].any()


def test_features_survive_move_and_retag_but_not_new_audio(engine, track_ids, tmp_path):
    engine.audio.analyze_pending()
    write_tags((tmp_path / "drone.flac").rename(tmp_path / "moved.flac"), title="Moved")
    engine.scanner.scan_directories()
    assert engine.audio.analyze_pending() == AnalysisReport()

    add_audio_files(engine, tmp_path, {"drums.flac": synthesize_drums(1)})
    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=1)


def test_failure_is_not_retried_until_the_file_changes(engine, tmp_path):
    add_audio_files(engine, tmp_path, {"a.flac": synthesize_drums(0) * 0})
    assert engine.audio.analyze_pending() == AnalysisReport(
        failures={tmp_path / "a.flac": "it is silent"}
    )
    assert engine.audio.analyze_pending() == AnalysisReport()
    assert not engine.audio.get_embeddings().vectors.any()

    write_audio(tmp_path / "a.flac", samples=synthesize_drums(0))
    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=1)


def test_inaccessible_file_is_retried(engine, track_ids, tmp_path):
    moved_path = (tmp_path / "drone.flac").rename(tmp_path / "moved_path")
    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=2)

    moved_path.rename(tmp_path / "drone.flac")
    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=1)


def test_played_tracks_are_analyzed_first_and_a_cancelled_run_resumes(
    engine, track_ids, monkeypatch
):
    monkeypatch.setattr(analyzer, "WORKER_COUNT", 1)
    monkeypatch.setattr(analyzer, "SAVE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(analyzer, "FIRST_PUBLISH_DELAY_SECONDS", 0)
    record_plays(engine, [max(track_ids)])

    def cancel_after_second_file(stage, completed_count, total):
        if completed_count == 2:
            assert get_embedded_ids(engine) == [max(track_ids)]
            raise CancelledError

    with pytest.raises(CancelledError):
        engine.audio.analyze_pending(cancel_after_second_file)

    assert engine.audio.analyze_pending() == AnalysisReport(analyzed_count=1)
    assert get_embedded_ids(engine) == sorted(track_ids)


def test_results_saved_before_a_stop_are_published_by_the_next_run(engine, track_ids):
    stop = threading.Event()
    engine.audio.analyze_pending(
        lambda stage, completed_count, total: completed_count == total and stop.set(), stop
    )
    assert get_embedded_ids(engine) == []

    assert engine.audio.analyze_pending() == AnalysisReport()
    assert get_embedded_ids(engine) == sorted(track_ids)


def test_lock_holder_analyzes_tracks_added_during_its_run(engine, track_ids, tmp_path):
    concurrent_reports = []

    def analyze_concurrently(stage, completed_count, total):
        if not concurrent_reports:
            add_audio_files(engine, tmp_path, {"late.flac": synthesize_drums(2)})
            with closing(Engine()) as other_engine:
                concurrent_reports.append(other_engine.audio.analyze_pending())

    assert engine.audio.analyze_pending(analyze_concurrently) == AnalysisReport(analyzed_count=4)
    assert concurrent_reports == [AnalysisReport(is_busy=True)]


def test_disabling_zeroes_the_embeddings_and_keeps_the_features(engine, track_ids, tmp_path):
    engine.audio.analyze_pending()
    before = engine.get_revisions()[Topic.SOUND]
    add_audio_files(engine, tmp_path, {"late.flac": synthesize_drums(2)})

    engine.audio.set_enabled(False)

    assert engine.get_revisions()[Topic.SOUND] > before
    assert engine.audio.analyze_pending() == AnalysisReport()
    assert get_embedded_ids(engine) == []
    assert not engine.audio.get_embeddings().vectors.any()
    engine.audio.set_enabled(True)
    assert get_embedded_ids(engine) == sorted(track_ids)


def test_missing_or_corrupt_cache_is_rebuilt(engine, track_ids):
    engine.audio.analyze_pending()
    vectors = engine.audio.get_embeddings().vectors
    (cache_path,) = engine.paths.cache_directory.glob("sound-*")
    content = cache_path.read_bytes()

    for corrupt_content in (
        None,
        b"",
        b"text",
        content[:-50],
        content[:400] + b"\xff" * 9 + content[409:],
    ):
        cache_path.unlink() if corrupt_content is None else cache_path.write_bytes(corrupt_content)
        with closing(Engine()) as other_engine:
            assert (other_engine.audio.get_embeddings().vectors == vectors).all()
        assert cache_path.stat().st_size == len(content)


def test_loading_embeddings_does_not_import_the_decoder(engine, track_ids):
    engine.audio.analyze_pending()
    script = """
import sys
from engine.engine import Engine
assert Engine().audio.get_embeddings().clusters.any()
assert not {"av", "scipy", "filelock"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
