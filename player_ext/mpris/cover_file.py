"""Keeps the current track's cover in a temporary file, because MPRIS names a cover by its URL."""

import itertools
import tempfile
from pathlib import Path

from PIL import Image

from engine.engine import Engine
from engine.parsing.uris import path_to_uri, uri_to_path

COVER_SIZE_PIXELS = 512


class CoverFile:
    """Not thread-safe. Only the user can read the file, and `close` deletes it."""

    def __init__(self) -> None:
        self._directory: tempfile.TemporaryDirectory[str] | None = None
        self._path: Path | None = None
        # Clients cache a cover by its URL, so a name is never reused.
        self._file_numbers = itertools.count()

    def write_cover(self, track_uri: str) -> str:
        """Replace the file with the cover of `track_uri`. Return its URL, or "" if it has none."""
        if self._path:
            self._path.unlink(missing_ok=True)
        audio_path = uri_to_path(track_uri)
        pixels = Engine.load_square_cover(audio_path, COVER_SIZE_PIXELS) if audio_path else None
        if not pixels:
            return ""
        self._directory = self._directory or tempfile.TemporaryDirectory(prefix="segue-cover-")
        self._path = Path(self._directory.name, f"{next(self._file_numbers)}.png")
        image = Image.frombytes("RGBA", (COVER_SIZE_PIXELS, COVER_SIZE_PIXELS), pixels)
        image.save(self._path, compress_level=1)
        return path_to_uri(self._path)

    def close(self) -> None:
        if self._directory:
            self._directory.cleanup()
