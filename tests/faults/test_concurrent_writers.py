"""Five processes write to one store through the engine."""

from engine.history.play import Play
from tests.faults.scenarios import open_engine
from tests.support.forking import fork_child, wait_for_child
from tests.support.histories import START_TIME as IMPORT_START_TIME
from tests.support.histories import TIDE, make_spotify_export
from tests.support.library import START_TIME, add_tracks, make_unrelated_tags, record_plays


def test_no_play_is_lost_or_duplicated_during_imports_erasures_and_backups(tmp_path):
    export_path = tmp_path / "export.json"
    plays = [(TIDE, IMPORT_START_TIME + 300 * index) for index in range(3000)]
    export_path.write_text(make_spotify_export(plays))
    with open_engine(tmp_path) as engine:
        record_plays(engine, add_tracks(engine, make_unrelated_tags(5)), START_TIME - 10_000)

    def add_plays(engine):
        for index in range(60):
            engine.history.add_plays([Play(1, START_TIME + index)])
            engine.history.statistics.get_song_stats()

    def import_plays(engine):
        engine.importer.import_paths([export_path])

    def back_up_and_erase(engine):
        for play_id in range(1, 6):
            engine.store.create_automatic_backup()
            engine.history.erase_plays([play_id])

    def start_child(job):
        def run_job(write_line):
            with open_engine(tmp_path) as engine:
                job(engine)

        return fork_child(run_job)

    jobs = (add_plays, add_plays, import_plays, import_plays, back_up_and_erase)
    children = [start_child(job) for job in jobs]
    assert [wait_for_child(*child)[0] for child in children] == [0] * 5
    with open_engine(tmp_path) as engine:
        assert engine.history.count_plays(0, START_TIME) == 0
        assert engine.history.count_plays(START_TIME, IMPORT_START_TIME) == 120
        assert engine.history.count_plays(IMPORT_START_TIME) == 3000
