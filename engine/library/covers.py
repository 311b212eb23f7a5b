"""Loading cover art that is embedded in a file or stored in its directory."""

import io
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import mediafile
from PIL import Image, ImageOps

MAX_IMAGE_BYTES = 32 * 2**20
_COVER_STEMS = ("cover", "folder", "front", "album", "albumart")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_IMAGE_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP")
MAX_IMAGE_PIXELS = 8000 * 8000


def load_square_cover(audio_path: Path, size_pixels: int) -> bytes | None:
    """Return the first decodable cover as RGBA, center-cropped to a square of `size_pixels`."""
    for data in iterate_cover_images(audio_path):
        with suppress(OSError, SyntaxError, ValueError, Image.DecompressionBombError):
            image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
            # Lets a JPEG decode at a fraction of its full resolution.
            image.draft(None, (2 * size_pixels, 2 * size_pixels))
            if image.width * image.height <= MAX_IMAGE_PIXELS:
                return ImageOps.fit(image.convert("RGBA"), (size_pixels, size_pixels)).tobytes()
    return None


def iterate_cover_images(audio_path: Path) -> Iterator[bytes]:
    """Yield encoded images, most likely cover first. Some may fail to decode."""
    with suppress(mediafile.UnreadableFileError, mediafile.MutagenError, ValueError):
        images = mediafile.MediaFile(audio_path).images or []
        for image in sorted(images, key=lambda image: image.type != mediafile.ImageType.front):
            yield image.data
    with suppress(OSError):
        for path in _list_sibling_covers(audio_path):
            if path.is_file() and path.stat().st_size <= MAX_IMAGE_BYTES:
                yield path.read_bytes()


def _list_sibling_covers(audio_path: Path) -> list[Path]:
    names = (name for name in os.listdir(audio_path.parent) if not name.startswith("."))
    image_paths = [
        audio_path.with_name(name) for name in names if name.lower().endswith(_IMAGE_SUFFIXES)
    ]
    if len(image_paths) == 1:
        return image_paths
    stems = (audio_path.stem.lower(), *_COVER_STEMS)
    return [path for stem in stems for path in image_paths if path.stem.lower() == stem]
