"""The nesting limit for untrusted JSON, shared by file parsers and the plugin protocol."""

import re
from itertools import accumulate

from engine.errors import BadInputError

MAX_JSON_DEPTH = 100

_NON_STRUCTURAL_BYTES = bytes(set(range(256)) - set(b'[]{}"'))


def validate_json_depth(data: bytes) -> None:
    """Raise `BadInputError` if `data` nests arrays and objects deeper than `MAX_JSON_DEPTH`.

    The decoder's only limit is the size of the C stack, which differs between systems and threads.
    """
    if data.count(b"[") + data.count(b"{") <= MAX_JSON_DEPTH:
        return
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    structure = unescaped.translate(None, _NON_STRUCTURAL_BYTES).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"?', b"", structure)
    depths = accumulate(1 if bracket in b"[{" else -1 for bracket in brackets)
    if any(depth > MAX_JSON_DEPTH for depth in depths):
        raise BadInputError(f"its JSON is nested more than {MAX_JSON_DEPTH} deep")
