import pytest
from filelock import FileLock

from engine import maintenance
from tests.support.library import add_tracks, make_unrelated_tags
from tests.support.players import wait_until


def test_analysis_is_retried_after_another_process_releases_the_lock(engine, monkeypatch):
    monkeypatch.setattr(maintenance, "INITIAL_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(maintenance, "POLL_INTERVAL_SECONDS", 0.01)
    analyze_pending = engine.audio.analyze_pending
    reports = []
    errors = []

    def record_report(stop):
        reports.append(analyze_pending(stop=stop))
        return reports[-1]

    monkeypatch.setattr(engine.audio, "analyze_pending", record_report)
    scheduler = maintenance.MaintenanceScheduler(engine, errors.append)
    try:
        with FileLock(engine.paths.data_directory / "sound.lock"):
            scheduler.start()
            wait_until(lambda: reports)
        wait_until(lambda: not reports[-1].is_busy)
    finally:
        scheduler.stop()
    assert reports[0].is_busy and not errors


def test_mixes_wait_until_the_library_stops_changing(engine, monkeypatch):
    scheduler = maintenance.MaintenanceScheduler(engine, pytest.fail)
    tags = make_unrelated_tags(60)
    monkeypatch.setattr(scheduler._stop_event, "wait", lambda _: not add_tracks(engine, tags))
    scheduler._refresh_mixes()
    assert not engine.saved_mixes.list_stored_mixes()
    monkeypatch.setattr(scheduler._stop_event, "wait", lambda _: False)
    scheduler._refresh_mixes()
    assert engine.saved_mixes.list_stored_mixes()
