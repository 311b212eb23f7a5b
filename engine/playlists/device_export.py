"""Export of a playlist and its audio files to a directory, such as a phone or a USB drive."""

import filecmp
import io
import os
import shutil
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from pathvalidate import sanitize_filename

from engine.atomic_write import delete_stale_temporary_files, write_atomically
from engine.errors import BadInputError
from engine.library.track import Tags
from engine.parsing.files import MEGABYTE
from engine.parsing.uris import TimeRange, display_path, to_filesystem_encoding
from engine.playlists import m3u
from engine.playlists.format_utils import ExportEntry, replace_control_characters
from engine.playlists.types import CopyReport
from engine.progress import ProgressCallback

_MAX_STEM_BYTES = 120

type _Source = tuple[str, TimeRange | None]


def copy_files(
    entries: Sequence[ExportEntry], output_directory: Path, name: str, progress: ProgressCallback
) -> CopyReport:
    """Copy the files that `output_directory` lacks, and write an M3U8. Overwrites nothing."""
    available_entries = [entry for entry in entries if os.path.isfile(entry.path)]
    if not available_entries:
        raise BadInputError("none of the playlist's files is available to copy")
    output_directory.mkdir(parents=True, exist_ok=True)
    delete_stale_temporary_files(output_directory)
    allocator = _PathAllocator(output_directory)
    targets: dict[_Source, Path] = {}
    new_targets: dict[_Source, ExportEntry] = {}
    required_bytes = 0
    for entry in available_entries:
        source = (entry.path, entry.time_range)
        if source not in targets:
            progress("Comparing", len(targets), len(available_entries))
            stem = entry.reference.display_name or display_path(Path(entry.path).stem)
            # Encoded here for its size and again below, so that only one track is in memory.
            audio = _load_audio(entry)
            suffix = audio.suffix if isinstance(audio, Path) else ".flac"
            targets[source] = allocator.allocate_path(stem, suffix, audio)
            if not targets[source].exists():
                new_targets[source] = entry
                required_bytes += audio.stat().st_size if isinstance(audio, Path) else len(audio)
    free_bytes = shutil.disk_usage(output_directory).free
    if required_bytes > free_bytes:
        raise BadInputError(
            f"{required_bytes // MEGABYTE:,} MB are needed, and {free_bytes // MEGABYTE:,} are free"
        )
    for copied_count, (source, entry) in enumerate(new_targets.items()):
        progress("Copying", copied_count, len(new_targets))
        audio = _load_audio(entry)
        with (
            audio.open("rb") if isinstance(audio, Path) else io.BytesIO(audio) as source_file,
            write_atomically(targets[source]) as target_file,
        ):
            shutil.copyfileobj(source_file, target_file, MEGABYTE)

    copies = [
        ExportEntry(entry.reference, targets[entry.path, entry.time_range].name)
        for entry in available_entries
    ]
    content = "".join(m3u.format_playlist(name, copies)).encode()
    playlist_path = allocator.allocate_path(name, ".m3u8", content)
    with write_atomically(playlist_path) as file:
        file.write(content)
    skipped_entries = [
        entry.reference.display_name or entry.reference.display_text
        for entry in entries
        if (entry.path, entry.time_range) not in targets
    ]
    existing_count = len(targets) - len(new_targets)
    return CopyReport(playlist_path, len(new_targets), existing_count, skipped_entries)


def _load_audio(entry: ExportEntry) -> Path | bytes:
    """Return the file of `entry` or, for a cue sheet's track, its range encoded as FLAC."""
    if entry.time_range is None:
        return Path(entry.path)
    from engine.playlists.range_encoder import encode_range  # FFmpeg is slow to import.

    reference = entry.reference
    tags = entry.tags or Tags(reference.title, reference.artist, reference.album)
    return encode_range(entry.path, entry.time_range, tags)


class _PathAllocator:
    """Allocates file names in one directory. Like FAT, it compares names case-insensitively."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._paths_by_name = {path.name.casefold(): path for path in directory.iterdir()}

    def allocate_path(self, stem: str, suffix: str, content: Path | bytes) -> Path:
        """Return an unused path, or that of an existing file which already has `content`."""
        stem = unicodedata.normalize("NFC", replace_control_characters(stem))
        stem = sanitize_filename(stem, "_", max_len=_MAX_STEM_BYTES).strip(". ") or "Untitled"
        stem = to_filesystem_encoding(stem)
        name = f"{stem}{suffix}"
        number = 1
        while path := self._paths_by_name.get(name.casefold()):
            if _has_content(path, content):
                return path
            number += 1
            name = f"{stem} ({number}){suffix}"
        return self._paths_by_name.setdefault(name.casefold(), self._directory / name)


def _has_content(path: Path, content: Path | bytes) -> bool:
    if not path.is_file():
        return False
    if isinstance(content, Path):
        return filecmp.cmp(content, path, shallow=False)
    return path.read_bytes() == content
