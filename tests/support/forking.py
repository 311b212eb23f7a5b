"""Running part of a test in a child process that may be restricted or killed."""

import os
import signal
import traceback
import warnings


def fork_child(function):
    """Call `function(write_line)` in a child process. Return its pid and a file of its lines."""
    read_descriptor, write_descriptor = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid:
        os.close(write_descriptor)
        return pid, os.fdopen(read_descriptor)
    exit_code = 1
    try:
        os.setpgid(0, 0)  # so that it can be killed with any workers of its own
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(120)  # It must not outlive a test that fails.
        function(lambda line: os.write(write_descriptor, f"{line}\n".encode()))
        exit_code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(exit_code)


def wait_for_child(pid, output):
    """Wait for process `pid`, and return its exit code and the unread lines of `output`."""
    with output:
        lines = output.read().splitlines()
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), lines


def run_in_child(function):
    exit_code, lines = wait_for_child(*fork_child(function))
    assert exit_code == 0
    return lines
