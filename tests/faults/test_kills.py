"""SIGKILL after seeded random delays. `SEGUE_LONG_TESTS=1` multiplies the kill count by 20."""

import os
import random
import shutil
import signal
import time
from contextlib import suppress

import pytest

from tests.faults.scenarios import INITIAL_PLAY_COUNT, SCENARIOS, open_engine
from tests.support import histories, library
from tests.support.forking import fork_child, wait_for_child

KILL_COUNT = 4000 if os.environ.get("SEGUE_LONG_TESTS") else 200


def assert_store_is_intact(engine):
    with engine.store.read_transaction() as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        orphan_query = "SELECT * FROM plays WHERE track_id NOT IN (SELECT id FROM tracks)"
        assert connection.execute(orphan_query).fetchall() == []
    play_count = engine.history.count_plays(library.START_TIME, histories.START_TIME)
    assert play_count == INITIAL_PLAY_COUNT


@pytest.mark.timeout(KILL_COUNT * 1.5)
@pytest.mark.parametrize("scenario_class", SCENARIOS, ids=lambda value: value.__name__)
def test_sigkill_loses_no_committed_data(scenario_class, tmp_path, monkeypatch):
    scenario = scenario_class()
    directory = tmp_path / "work"
    template_directory = tmp_path / "template"
    with open_engine(directory) as engine:
        scenario.prepare_directory(engine, directory)
    shutil.copytree(directory, template_directory)
    scenario.apply_patches(monkeypatch, directory)

    def run_child(write_line):
        write_line("started")
        scenario.run_operation(directory, write_line)

    def run_attempt(kill_delay_seconds):
        """Return the duration of the operation in seconds, or None if it was killed."""
        shutil.rmtree(directory)
        shutil.copytree(template_directory, directory)
        pid, output = fork_child(run_child)
        output.readline()
        start_time = time.monotonic()
        if kill_delay_seconds is not None:
            time.sleep(kill_delay_seconds)
            with suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
        exit_code, acknowledgements = wait_for_child(pid, output)
        duration_seconds = time.monotonic() - start_time
        assert exit_code in (0, -signal.SIGKILL)
        with open_engine(directory) as engine:
            assert_store_is_intact(engine)
            scenario.verify_state(engine, directory, acknowledgements)
        return None if exit_code else duration_seconds

    scenario.run_operation(directory, print)  # Each child then inherits the imported modules.
    max_delay_seconds = run_attempt(None)
    rng = random.Random(scenario_class.__name__)
    kill_count = 0
    while kill_count < KILL_COUNT / len(SCENARIOS):
        # Only a kill that interrupts the operation counts. The delay adapts to the machine's load.
        was_killed = run_attempt(rng.uniform(0, max_delay_seconds)) is None
        kill_count += was_killed
        max_delay_seconds *= 1.02 if was_killed else 0.85
