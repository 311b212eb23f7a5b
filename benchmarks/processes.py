"""Measures the time and memory of a whole process, including its start-up. Linux only."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

SEGUE_EXECUTABLE = str(Path(sys.executable).with_name("segue"))
# A child inherits its parent's peak RSS, so commands are spawned from this minimal launcher.
_LAUNCHER_SCRIPT = """
import os, sys, time
start_time = time.perf_counter()
stdout = (os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
pid = os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ, file_actions=[stdout])
_, status, usage = os.wait4(pid, 0)
print([time.perf_counter() - start_time, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime])
sys.exit(bool(status))
"""

# An installed program has cached bytecode, so the measured one must too.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


class ResourceUsage(NamedTuple):
    """Instances compare by `seconds` first, so `min` selects the fastest run."""

    seconds: float  # Wall-clock time.
    peak_mb: float  # Of the largest process, if the command starts others.
    cpu_seconds: float | None = None


def measure_command(
    *command: object, data_directory: Path, output_path: Path | str = os.devnull
) -> ResourceUsage:
    """Run `command` with its standard output in `output_path`. Exits if the command fails."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER_SCRIPT, *map(str, (output_path, *command))]
    environment = os.environ | {"SEGUE_HOME": str(data_directory)}
    result = subprocess.run(launcher, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{command} failed: {result.stderr}")
    return ResourceUsage(*json.loads(result.stdout))


def read_process_usage(pid: int, elapsed_seconds: float = 0) -> ResourceUsage:
    """Return the peak memory and CPU time, so far, of the running process `pid`."""
    peak_kb = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    cpu_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    cpu_seconds = sum(map(int, cpu_ticks)) / os.sysconf("SC_CLK_TCK")
    return ResourceUsage(elapsed_seconds, int(peak_kb) / 1024, cpu_seconds)
