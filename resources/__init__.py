"""Packaged data files: icons, initial model weights, the desktop file and the service unit."""

from pathlib import Path

RESOURCE_DIRECTORY = Path(__file__).parent
