"""The real scripts, with stubs for the programs that download and install packages."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests the setup on Linux")

PROJECT_ROOT = Path(__file__).parents[2]
SYSTEM_COMMANDS = (
    "bash cat cksum cp dirname env flock grep ldconfig mkdir readlink rm sh tee test timeout"
)
STUBS = {
    "uv": """
        echo "uv $*" >>"$CALLS"
        case "$*" in
            venv*) rm -rf .venv && cp -r "$STUBS/venv" .venv ;;
            "${FAIL_AT:-never}"*) exit 1 ;;
            "${KILL_AT:-never}"*) kill -9 $PPID ;;
            *) echo progress && cat ;;
        esac""",
    "python3": 'echo "python3 $*" >>"$CALLS" && mkdir -p .uv/bin && cp "$STUBS/../uv" .uv/bin',
    "curl": """echo 'D=$UV_UNMANAGED_INSTALL; mkdir -p "$D" && cp "$STUBS/../uv" "$D"'""",
    "sudo": 'exec "$@"',
    "apt-get": 'echo "apt-get $*" >>"$CALLS" && echo progress',
    "invoke-rc.d": 'echo "invoke-rc.d $*" >>"$CALLS"',
    "update-rc.d": 'echo "update-rc.d $*" >>"$CALLS"',
    "systemctl": 'echo "systemctl $*" >>"$CALLS"',
    "venv/bin/python": "",
    "venv/bin/segue": '[ "$2" != --help ] || exec test "$1" = tracks; printf "[%s]" "$@"; cat',
}


class Checkout:
    """A copy of the scripts whose `PATH` holds only the stubs and `SYSTEM_COMMANDS`."""

    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "a checkout"
        self.stub_directory = directory / "bin"
        shutil.copytree(PROJECT_ROOT / "scripts", self.root / "scripts")
        self.write_file("pyproject.toml", "")
        self.write_file(".python-version", "3.14\n")
        self.write_file("constraints.txt", "torch==2.16.0\n")
        self.write_file("scripts/system-packages.txt", "run libc.so.6 libc6\n")
        for name, body in STUBS.items():
            path = self.stub_directory / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
        for name in SYSTEM_COMMANDS.split():
            if command := shutil.which(name):
                (self.stub_directory / name).symlink_to(command)

    def write_file(self, name, text):
        (self.root / name).write_text(text)

    def run_script(self, *arguments, script="run", **variables):
        """Return the completed process, with the stubs' invocations in its `calls` attribute."""
        calls = self.directory / "calls"
        calls.write_text("")
        variables |= {"CALLS": calls, "STUBS": self.stub_directory, "PATH": self.stub_directory}
        result = subprocess.run(
            [self.root / "scripts" / script, *arguments],
            cwd=self.directory,
            env=variables,
            input="request",
            capture_output=True,
            text=True,
        )
        result.calls = calls.read_text()
        return result


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)


def test_setup_runs_once_and_leaves_stdin_and_stdout_to_segue(checkout):
    first = checkout.run_script("serve")
    second = checkout.run_script("serve")

    assert first.stdout == second.stdout == "[serve]request"
    assert "--torch-backend cpu --editable ." in first.calls
    assert "--constraints constraints.txt" in first.calls
    assert (second.calls, second.stderr) == ("", "")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["My Music"], "[open][My Music]"),
        (["no/such"], "[open][no/such]"),
        (["scan", "My Music"], "[scan][My Music]"),
        (["tracks"], "[tracks]"),
        (["./tracks"], "[open][./tracks]"),
    ],
)
def test_directory_opens_the_window_unless_named_like_a_command(checkout, arguments, expected):
    (checkout.directory / "My Music").mkdir()
    (checkout.directory / "tracks").mkdir()

    assert checkout.run_script(*arguments).stdout == expected + "request"


def test_default_torch_build_is_installed_when_the_cpu_index_is_unreachable(checkout):
    result = checkout.run_script(FAIL_AT="pip compile")

    assert result.returncode == 0
    assert "CPU index did not answer" in result.stderr
    assert "--compile-bytecode --editable ." in result.calls


@pytest.mark.parametrize("has_pip", [True, False])
def test_missing_uv_is_installed_in_the_checkout(checkout, has_pip):
    (checkout.stub_directory / "uv").rename(checkout.directory / "uv")
    if not has_pip:
        (checkout.stub_directory / "python3").unlink()

    result = checkout.run_script("serve")

    assert result.stdout == "[serve]request"
    assert (checkout.root / ".uv/bin/uv").exists()
    assert ("python3 -m pip install" in result.calls) == has_pip


@pytest.mark.parametrize("failure", ["FAIL_AT", "KILL_AT"])
def test_incomplete_setup_is_repeated(checkout, failure):
    assert checkout.run_script(**{failure: "pip install"}).returncode != 0

    assert "uv pip install" in checkout.run_script().calls


def test_changed_constraints_update_the_existing_venv(checkout):
    checkout.run_script()
    checkout.write_file("constraints.txt", "torch==2.17.0\n")

    calls = checkout.run_script().calls

    assert "uv pip install" in calls
    assert "uv venv" not in calls


def test_venv_is_recreated_for_another_python_or_checkout_path(checkout):
    checkout.run_script()
    checkout.write_file(".python-version", "3.15\n")
    assert "uv venv" in checkout.run_script().calls

    checkout.root = checkout.root.rename(checkout.directory / "moved")
    assert "uv venv" in checkout.run_script().calls


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="requires a Debian system")
def test_only_missing_system_packages_are_installed_and_their_services_are_disabled(checkout):
    packages = "run libc.so.6 libc6\nrun libabsent.so.1 libabsent1\ntest absent-player mpd\n"
    packages += "test absent-server mopidy\ntest absent-audio pulseaudio\n"
    checkout.write_file("scripts/system-packages.txt", packages)

    for_run = checkout.run_script("serve")
    for_test = checkout.run_script("test", script="setup")

    assert for_run.stderr.startswith("Segue: installing system packages: libabsent1\n")
    assert for_run.stdout == "[serve]request"
    assert "--no-install-recommends libabsent1\n" in for_run.calls
    assert "rc.d" not in for_run.calls
    assert "mpd stop\nupdate-rc.d mpd disable" in for_test.calls
    assert "mopidy stop\nupdate-rc.d mopidy disable" in for_test.calls
    assert "update-rc.d pulseaudio-enable-autospawn disable" in for_test.calls
    assert "--global disable --quiet pulseaudio.service pulseaudio.socket" in for_test.calls
    assert "--editable .[test]" in for_test.calls


def test_constraints_pin_every_dependency_within_its_range():
    project = tomllib.loads((PROJECT_ROOT / "pyproject.toml").read_text())["project"]
    constraints = (PROJECT_ROOT / "constraints.txt").read_text()
    versions = dict(re.findall(r"^([\w-]+)==(\S+)", constraints, re.MULTILINE))

    assert "://" not in constraints
    for line in project["dependencies"] + project["optional-dependencies"]["test"]:
        requirement = Requirement(line)
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier
