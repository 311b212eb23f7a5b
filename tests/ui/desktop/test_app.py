import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.window import TIMEOUT_MS
from ui.desktop.shell.single_instance import SingleInstanceGuard


def test_second_launch_forwards_its_paths_to_first(qtbot, engine, tmp_path):
    guard = SingleInstanceGuard(engine.paths.data_directory)
    assert guard.acquire_or_forward([])
    with qtbot.waitSignal(guard.launch_requested, timeout=TIMEOUT_MS) as signal:
        process = subprocess.Popen([Path(sys.executable).with_name("segue"), "open", tmp_path])
    assert signal.args == [[tmp_path]]
    assert process.wait(TIMEOUT_MS / 1000) == 0
    guard.stop_listening()
    guard.release_lock()


def test_launch_without_display_reports_an_error():
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {
        name: value for name, value in os.environ.items() if name not in display_variables
    }
    command = [Path(sys.executable).with_name("segue")]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert "no display" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="The variables apply only to Linux.")
@pytest.mark.parametrize(
    ("variable", "expected_cause"),
    [
        ("DISPLAY", "no X server accepts a connection at DISPLAY="),
        ("WAYLAND_DISPLAY", "no Wayland compositor accepts a connection at WAYLAND_DISPLAY="),
        ("QT_QPA_PLATFORM", "Could not find the Qt platform plugin"),
    ],
)
def test_launch_with_an_unusable_display_reports_the_cause_in_one_line(
    variable, expected_cause, tmp_path, monkeypatch
):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_SESSION_TYPE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "exited"))
    command = [Path(sys.executable).with_name("segue")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert expected_cause in line
