"""Restores the backup given as the first argument, then opens the window. See `actions.restore`."""

import sys
from pathlib import Path

from ui.desktop.app import run

if __name__ == "__main__":
    run([], backup_path=Path(sys.argv[1]))
