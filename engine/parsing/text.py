"""Encoding detection and line splitting."""

import re
from io import BytesIO
from itertools import islice

import chardetng_py
import webencodings

from engine.errors import BadInputError

_SAMPLE_LINES = 2000
# The detector takes a top-level domain as a hint. Without one, "MØ" is detected as Baltic.
_WESTERN_TLD = b"fr"
_LINE_END = re.compile(r"\r\n?|\n")


def decode_text(data: bytes) -> str:
    """Decode `data`, detecting its encoding as Firefox does for an unlabeled file."""
    sample = b"".join(islice((line for line in BytesIO(data) if not line.isascii()), _SAMPLE_LINES))
    encoding = chardetng_py.detect(sample, allow_utf8=True, tld=_WESTERN_TLD)
    text: str = webencodings.decode(data, encoding.replace("cp874", "windows-874"))[0]
    if "\0" in text:
        line_number = text.count("\n", 0, text.index("\0")) + 1
        raise BadInputError(
            f"it is not text: line {line_number} has a NUL character; save it as UTF-8"
        )
    return text


def split_lines(text: str) -> list[str]:
    """Split at CR, LF and CRLF only. The other separators of `str.splitlines` occur in names."""
    return _LINE_END.split(text)
