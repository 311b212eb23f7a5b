"""Isolates every test from the user's home directory, keyring, bus, MPD and audio server."""

import faulthandler
import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from engine.engine import Engine

pytest_plugins = ["tests.support.keyrings", "tests.support.servers", "tests.support.subsonic"]

os.environ["QT_QPA_PLATFORM"] = "offscreen"
# No test or subprocess may reach the user's keyring. This back end reports that there is none.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
os.environ.pop("SEGUE_SUBSONIC_PASSWORD", None)

_HYPOTHESIS_SETTINGS = {
    "deadline": None,
    "database": None,
    "suppress_health_check": list(HealthCheck),
}
settings.register_profile("quick", max_examples=60, derandomize=True, **_HYPOTHESIS_SETTINGS)
settings.register_profile("long", max_examples=5000, **_HYPOTHESIS_SETTINGS)
settings.load_profile("long" if os.environ.get("SEGUE_LONG_TESTS") else "quick")


@pytest.hookimpl(trylast=True)
def pytest_unconfigure():
    """Exit if a leaked thread blocks interpreter shutdown, which no test timeout covers."""
    faulthandler.dump_traceback_later(120, exit=True, file=sys.__stderr__)


@pytest.fixture(autouse=True)
def isolated_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SEGUE_HOME", str(home / "segue"))
    for name in ("CONFIG_HOME", "DATA_HOME", "CACHE_HOME", "STATE_HOME", "RUNTIME_DIR"):
        monkeypatch.setenv(f"XDG_{name}", str(home))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", f"unix:path={home}/no-bus")
    monkeypatch.setenv("MPD_HOST", str(home / "no-mpd"))
    monkeypatch.setenv("PULSE_SERVER", f"unix:{home}/no-pulse")
    return home


@pytest.fixture
def engine(isolated_home):
    engine = Engine()
    yield engine
    engine.close()
