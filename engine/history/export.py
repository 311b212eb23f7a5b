"""Export of the play history as CSV or JSON Lines. `segue import` reads both formats."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from engine.atomic_write import write_atomically
from engine.errors import BadInputError
from engine.history.interest import compute_interest
from engine.history.play import END_REASONS_BY_NAME, SELECTION_SOURCES_BY_NAME
from engine.history.queries import PlayBatch
from engine.history.types import ExportedPlay, HistoryEntry
from engine.parsing.files import prefix_errors
from engine.parsing.tables import escape_formula
from engine.parsing.uris import get_location

_END_REASON_NAMES = {int(reason): name for name, reason in END_REASONS_BY_NAME.items()}
_SELECTION_SOURCE_NAMES = {int(source): name for name, source in SELECTION_SOURCES_BY_NAME.items()}
_INTEREST_DECIMALS = 4
# The range of `datetime`, which a play from a wrong clock may exceed.
_MIN_DATE = np.datetime64("0001-01-01")
_MAX_DATE = np.datetime64("9999-12-31")
_NEEDS_QUOTES = re.compile('[,"\r\n]')


def to_exported_plays(entries: list[HistoryEntry]) -> list[ExportedPlay]:
    return [
        ExportedPlay(
            entry.started_at,
            (tags := entry.track.tags).artist,
            tags.title,
            tags.album,
            tags.duration,
            entry.played,
            interest,
            _END_REASON_NAMES[entry.ended],
            _SELECTION_SOURCE_NAMES[entry.chosen_by],
            entry.source,
            get_location(entry.track.uri),
            entry.id,
        )
        for entry, interest in zip(entries, _round_interest(entries), strict=True)
    ]


def write_plays(batches: Iterator[PlayBatch], path: Path) -> None:
    """Atomically replace `path` with `batches`, in the format that its extension selects."""
    with prefix_errors(path):
        match path.suffix.lower():
            case ".csv":
                # Excel needs the byte order mark to detect UTF-8.
                header = (",".join(ExportedPlay.__struct_fields__) + "\r\n").encode("utf-8-sig")
                chunks: Iterator[bytes] = chain([header], map(_CsvEncoder().encode_batch, batches))
            case ".jsonl":
                chunks = map(_JsonEncoder(b"\n").encode_batch, batches)
            case suffix:
                raise BadInputError(f"unsupported extension {suffix!r}; expected .csv or .jsonl")
        with write_atomically(path, 0o600) as file:
            file.writelines(chunks)


def encode_json_array(batches: Iterator[PlayBatch]) -> Iterator[bytes]:
    """Yield the chunks of one JSON array of all plays in `batches`."""
    yield b"["
    for index, chunk in enumerate(map(_JsonEncoder(b",").encode_batch, batches)):
        if index:
            yield b","
        yield chunk.removesuffix(b",")
    yield b"]"


def _round_interest(entries: list[HistoryEntry]) -> list[float]:
    return list(np.round([entry.interest for entry in entries], _INTEREST_DECIMALS).tolist())


class _Encoder(ABC):
    """Encodes the fields of `ExportedPlay` by column, and the text of each track only once.

    The encoded names, context and location include the delimiters around them.
    """

    _row_start: bytes
    _interest_start: bytes
    _row_end: bytes
    _null: bytes

    def __init__(self) -> None:
        self._tracks: dict[int, tuple[bytes, bytes, float]] = {}
        self._get_context = cache(self._encode_context)

    def encode_batch(self, batch: PlayBatch) -> bytes:
        for track_id, artist, title, album, duration, uri in batch.new_tracks:
            self._tracks[track_id] = (
                self._encode_names(artist, title, album, duration),
                self._encode_location(get_location(uri)),
                duration or 0.0,
            )
        tracks = map(self._tracks.__getitem__, batch.track_ids)
        names, locations, durations = zip(*tracks, strict=True)
        interest = compute_interest(np.array(batch.played, float), durations, batch.ended)
        row_count = len(names)
        columns = (
            [self._row_start] * row_count,
            self._encode_times(batch.start_times),
            names,
            self._encode_numbers(batch.played),
            [self._interest_start] * row_count,
            self._encode_numbers(interest.round(_INTEREST_DECIMALS).tolist()),
            list(map(self._get_context, batch.ended, batch.chosen_by, batch.sources, strict=True)),
            locations,
            self._encode_numbers(batch.play_ids),
            [self._row_end] * row_count,
        )
        parts = [b""] * (row_count * len(columns))
        for index, column in enumerate(columns):
            parts[index :: len(columns)] = column
        return b"".join(parts)

    def _encode_numbers(self, numbers: Sequence[float | None]) -> list[bytes]:
        """This is several times faster than calling `repr` for each number."""
        return msgspec.json.encode(numbers)[1:-1].replace(b"null", self._null).split(b",")

    @abstractmethod
    def _encode_times(self, start_times: Sequence[float]) -> list[bytes]: ...

    @abstractmethod
    def _encode_names(
        self, artist: str, title: str, album: str, duration: float | None
    ) -> bytes: ...

    @abstractmethod
    def _encode_context(self, ended: int, chosen_by: int, source: str) -> bytes: ...

    @abstractmethod
    def _encode_location(self, location: str) -> bytes: ...


class _JsonEncoder(_Encoder):
    _row_start = b'{"started_at":'
    _interest_start = b',"interest":'
    _null = b"null"

    def __init__(self, separator: bytes) -> None:
        super().__init__()
        self._row_end = b"}" + separator

    def _encode_times(self, start_times: Sequence[float]) -> list[bytes]:
        return self._encode_numbers(start_times)

    def _encode_names(self, artist: str, title: str, album: str, duration: float | None) -> bytes:
        fields = {"artist": artist, "title": title, "album": album, "duration": duration}
        return b',%b,"played":' % msgspec.json.encode(fields)[1:-1]

    def _encode_context(self, ended: int, chosen_by: int, source: str) -> bytes:
        fields = {
            "ended": _END_REASON_NAMES[ended],
            "chosen_by": _SELECTION_SOURCE_NAMES[chosen_by],
            "source": source,
        }
        return b",%b" % msgspec.json.encode(fields)[1:-1]

    def _encode_location(self, location: str) -> bytes:
        return b',"uri":%b,"id":' % msgspec.json.encode(location)


class _CsvEncoder(_Encoder):
    _row_start = b""
    _interest_start = b","
    _row_end = b"\r\n"
    _null = b""

    def _encode_times(self, start_times: Sequence[float]) -> list[bytes]:
        """Return ISO 8601 times without their zone, which `_encode_names` adds."""
        times = np.round(np.array(start_times) * 1e6).astype("M8[us]")
        if not (times[0] >= _MIN_DATE and times[-1] <= _MAX_DATE):  # They are in order.
            return list(times.astype("S").tolist())
        return msgspec.json.encode(times.tolist())[2:-2].split(b'","')

    def _encode_names(self, artist: str, title: str, album: str, duration: float | None) -> bytes:
        names = ",".join(map(_format_cell, (artist, title, album)))
        return f"+00:00,{names},{duration or ''},".encode()

    def _encode_context(self, ended: int, chosen_by: int, source: str) -> bytes:
        names = f"{_END_REASON_NAMES[ended]},{_SELECTION_SOURCE_NAMES[chosen_by]}"
        return f",{names},{_format_cell(source)},".encode()

    def _encode_location(self, location: str) -> bytes:
        return f"{_format_cell(location)},".encode()


def _format_cell(text: str) -> str:
    text = escape_formula(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
