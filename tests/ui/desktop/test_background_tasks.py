import threading

import pytest

from tests.support.window import TIMEOUT_MS


def test_job_shows_progress_and_can_be_cancelled(driver):
    cancel_clicked = threading.Event()

    def run_job(progress):
        progress("Counting", 1, 4)
        assert cancel_clicked.wait(TIMEOUT_MS / 1000)
        progress("Counting", 2, 4)

    driver.context.job_runner.submit_job("Counting", run_job, pytest.fail)
    driver.click_button("Cancel", driver.window.job_progress)
    cancel_clicked.set()
    assert driver.wait_for_notification("Cancelled").text == "Cancelled."
    assert driver.window.job_progress.isHidden()


def test_task_is_superseded_by_later_task_with_same_key(driver):
    started = threading.Event()
    released = threading.Event()
    results = []

    def run_blocking_task():
        started.set()
        released.wait(TIMEOUT_MS / 1000)
        return "running"

    submit_task = driver.context.task_runner.submit_task
    submit_task(run_blocking_task, results.append, key="same")
    assert started.wait(TIMEOUT_MS / 1000)
    submit_task(lambda: results.append("never started"), key="same")
    submit_task(lambda: "latest", results.append, key="same")
    released.set()
    driver.wait_until_idle()
    assert results == ["latest"]
