"""The watcher process. About once a second it writes `CHANGED` or `UNCHANGED` to stdout.

watchfiles holds the GIL while it walks the directories to install its watches, which on a
large library or a slow disk would freeze the window for seconds.
"""

import os
import sys
import time

import watchfiles

from engine.processes import initialize_worker
from engine.scanning.file_walker import SCANNED_EXTENSIONS, get_extension
from engine.scanning.watcher import CHANGED, POLL_INTERVAL_SECONDS, UNCHANGED

_NICENESS = 10
# A copy in progress sends events continuously, so they are debounced, up to a maximum delay.
_IDLE_MILLISECONDS = 400
_MAX_DEBOUNCE_MILLISECONDS = 10_000


def main(directories: list[str]) -> None:
    initialize_worker(_NICENESS)
    may_have_missed_events = False
    while True:
        try:
            for events in watchfiles.watch(
                *directories,
                watch_filter=_is_relevant_change,
                debounce=_MAX_DEBOUNCE_MILLISECONDS,
                step=_IDLE_MILLISECONDS,
                rust_timeout=round(POLL_INTERVAL_SECONDS * 1000),
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                os.write(1, CHANGED if may_have_missed_events or events else UNCHANGED)
                may_have_missed_events = False
        except RuntimeError:  # An event named a file whose name is not UTF-8.
            may_have_missed_events = True
            os.write(1, UNCHANGED)
            time.sleep(POLL_INTERVAL_SECONDS)


def _is_relevant_change(change: watchfiles.Change, path: str) -> bool:
    return get_extension(os.fsencode(path)) in SCANNED_EXTENSIONS or not os.path.isfile(path)


if __name__ == "__main__":
    main(sys.argv[1:])
