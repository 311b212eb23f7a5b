"""A Subsonic song as a seekable file, for the built-in player."""

import io
import re
import tempfile
from collections.abc import Buffer, Iterator
from typing import TYPE_CHECKING

from player_ext.subsonic.client import SubsonicClient
from player_ext.subsonic.errors import ServerUnreachableError, SubsonicError

if TYPE_CHECKING:
    import httpx

# Reading on through a gap of this size is faster than a new request.
MAX_SKIPPED_BYTES = 256 << 10
MAX_SONG_BYTES = 4 << 30
_CONTENT_RANGE = re.compile(r"bytes (\d{1,15})-\d+/(\d{1,15})")


class SongStream(io.RawIOBase):
    """Downloads on demand into an anonymous temporary file, so that each byte is requested once.

    A seek uses a range request. If the server ignores ranges, as supysonic does for a POST, the
    download continues up to the new position instead. Closing the stream closes `client`.
    """

    def __init__(self, client: SubsonicClient, remote_id: str) -> None:
        self._client = client
        self._remote_id = remote_id
        self._response: httpx.Response | None = None
        self._chunks: Iterator[bytes] = iter(())
        self._cache = tempfile.TemporaryFile()  # noqa: SIM115
        self._cached_ranges: list[range] = []  # disjoint and not adjacent
        self._position = 0
        self._download_position = 0  # the offset of the next chunk
        self._request_position = 0  # the offset of the response's first chunk
        self._supports_ranges = False
        self._size: int | None = None
        try:
            self._send_request(0)
        except BaseException:
            self.close()
            raise

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            while self._size is None:  # The server sent no length.
                self._download_byte(self._download_position)
            offset += self._size
        elif whence == io.SEEK_CUR:
            offset += self._position
        self._position = max(offset, 0)
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        self._download_byte(self._position)
        if not (cached := self._find_cached_range(self._position)):
            return 0
        self._cache.seek(self._position)
        byte_count = self._cache.readinto(memoryview(buffer)[: cached.stop - self._position])
        self._position += byte_count
        return byte_count

    def close(self) -> None:
        self._close_response()
        self._client.close()
        self._cache.close()
        super().close()

    def _find_cached_range(self, offset: int) -> range | None:
        return next((cached for cached in self._cached_ranges if offset in cached), None)

    def _download_byte(self, offset: int) -> None:
        """Download until `offset` is cached, or is known to be past the end."""
        has_reconnected = False
        while not self._find_cached_range(offset) and (self._size is None or offset < self._size):
            gap_bytes = offset - self._download_position
            is_too_far = self._supports_ranges and gap_bytes > MAX_SKIPPED_BYTES
            if self._response is None or gap_bytes < 0 or is_too_far:
                self._send_request(offset)
                has_reconnected = True
            try:
                self._download_chunk()
            except ServerUnreachableError:
                self._close_response()
                # A server closes a connection that is idle during a pause.
                if has_reconnected:
                    raise

    def _send_request(self, offset: int) -> None:
        self._close_response()
        response = self._response = self._client.open_audio(self._remote_id, offset)
        self._chunks = response.iter_bytes()
        self._supports_ranges = response.status_code == 206
        size: int | None = None
        start = 0
        if self._supports_ranges:
            match = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
            if not match or int(match[1]) != offset:
                raise SubsonicError("The Subsonic server sent the wrong part of the song.")
            start = offset
            size = int(match[2])
        elif "Content-Length" in response.headers and "Content-Encoding" not in response.headers:
            size = int(response.headers["Content-Length"])
        if None not in (size, self._size) and size != self._size:
            raise SubsonicError("The song changed on the Subsonic server while it played.")
        self._size = self._size if size is None else size
        self._download_position = start
        self._request_position = start

    def _download_chunk(self) -> None:
        with self._client.translate_errors():
            chunk = next(self._chunks, None)
        start = self._download_position
        if chunk is None:
            self._close_response()
            if self._size is None:
                self._size = start
            elif not self._supports_ranges or start == self._request_position:
                raise SubsonicError("The Subsonic server sent only part of the song.")
            return
        stop = self._download_position = start + len(chunk)
        if stop > MAX_SONG_BYTES:
            raise SubsonicError(f"The song exceeds {MAX_SONG_BYTES >> 30} GiB.")
        self._cache.seek(start)
        self._cache.write(chunk)
        touching = [
            each for each in self._cached_ranges if each.start <= stop and start <= each.stop
        ]
        merged = range(
            min([start, *(each.start for each in touching)]),
            max([stop, *(each.stop for each in touching)]),
        )
        self._cached_ranges = [each for each in self._cached_ranges if each not in touching]
        self._cached_ranges.append(merged)

    def _close_response(self) -> None:
        if self._response:
            self._response.close()
        self._response = None
