"""Runs training and evaluation in a low-priority worker process."""

import json
import logging
import os
import subprocess
import threading

from engine.errors import CancelledError, SegueError
from engine.paths import DataPaths
from engine.processes import build_worker_command, build_worker_environment
from engine.recommend.types import TrainingMetrics

EVALUATION_JOB = "report-card"

_logger = logging.getLogger(__name__)


def run_in_worker(paths: DataPaths, job: str, stop: threading.Event | None) -> TrainingMetrics:
    """Run `job`, a model name to train or `EVALUATION_JOB`, and return its metrics."""
    command = build_worker_command("engine.recommend.training", str(paths.data_directory), job)
    read_fd, write_fd = os.pipe()  # the worker exits on EOF, as when this process is killed
    with subprocess.Popen(
        command,
        stdin=read_fd,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=build_worker_environment(),
        encoding="utf-8",
        errors="replace",
    ) as worker:
        try:
            output, errors = _wait_for_output(worker, stop)
        finally:
            worker.kill()
            os.close(read_fd)
            os.close(write_fd)
    if worker.returncode:
        _logger.info("The worker failed:\n%s", errors)
        cause = errors.strip().rpartition("\n")[2] or f"exit status {worker.returncode}"
        raise SegueError(f"{'Measuring' if job == EVALUATION_JOB else 'Training'} failed: {cause}")
    metrics: TrainingMetrics = json.loads(output)
    return metrics


def _wait_for_output(
    worker: subprocess.Popen[str], stop: threading.Event | None
) -> tuple[str, str]:
    while not (stop and stop.is_set()):
        try:
            return worker.communicate(timeout=0.2)
        except subprocess.TimeoutExpired:
            continue
    raise CancelledError
