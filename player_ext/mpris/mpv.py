"""Client for mpv's JSON IPC socket, since MPRIS cannot add to mpv's playlist."""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

from player_ext.mpris.bus import TIMEOUT_SECONDS
from player_ext.remote import CommandRejectedError

_LISTENING_FLAGS = "00010000"  # the Flags column of /proc/net/unix for a listening socket
_REQUEST_ID = 1


def find_socket_path(process_id: int) -> Path | None:
    """Return the socket that `process_id` listens on, whether an option or mpv.conf set it."""
    process_directory = Path("/proc", str(process_id))
    descriptor_targets = set()
    with suppress(OSError):
        for descriptor_path in (process_directory / "fd").iterdir():
            with suppress(OSError):
                descriptor_targets.add(os.readlink(descriptor_path))
        for line in os.fsdecode((process_directory / "net/unix").read_bytes()).split("\n"):
            match line.split(maxsplit=7):
                case [_, _, _, flags, _, _, inode, path] if flags == _LISTENING_FLAGS:
                    if f"socket:[{inode}]" in descriptor_targets:
                        return process_directory / "cwd" / path
    return None


def send_command(process_id: int, *command: object) -> Any:
    """Run `command` in the mpv process `process_id`, and return the `data` of its reply."""
    # mpv takes the bytes of a path unchanged, and they need not be valid UTF-8.
    request = json.dumps({"command": command, "request_id": _REQUEST_ID}, ensure_ascii=False)
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(TIMEOUT_SECONDS)
            connection.connect(str(find_socket_path(process_id) or ""))
            # A second mpv with the same `input-ipc-server` replaces the first one's socket file.
            if connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED) != process_id:
                raise CommandRejectedError("Another mpv has taken over this one's socket.")
            connection.sendall(os.fsencode(request) + b"\n")
            with connection.makefile(errors="replace") as lines:
                messages = map(json.loads, lines)
                reply = next(item for item in messages if item.get("request_id") == _REQUEST_ID)
    except (OSError, ValueError, StopIteration) as error:
        raise CommandRejectedError(f"Cannot reach mpv's socket: {error}") from error
    if reply.get("error") != "success":
        raise CommandRejectedError(f"mpv refused: {reply.get('error')}.")
    return reply.get("data")
