"""Unicode normalization for comparing and searching names in any script."""

import re
import string
import unicodedata
from functools import lru_cache

# Accents on Latin and Greek letters, the dots of ё, and Hebrew and Arabic vowel points. Other
# marks make another letter (й, が) or are a script's vowels, so they stay.
# The pattern starts with one character class so that the search skips other characters quickly.
_VOWEL_POINTS = "\u0591-\u05bd\u05c1\u05c2\u064b-\u0655\u0640"
_ACCENTS = re.compile(
    f"[\u0300-\u036f{_VOWEL_POINTS}]"
    f"(?:(?<=[a-zα-ωæø][\u0300-\u036f])[\u0300-\u036f]*|(?<=е\u0308)|(?<=[{_VOWEL_POINTS}]))"
)
_REPLACEMENTS = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ı": "i",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "’": "'",
}
_REPLACED_CHARACTERS = re.compile(f"[{''.join(_REPLACEMENTS)}]")
_ASCII_PUNCTUATION = string.punctuation.encode() + bytes(range(33))
_SIGNIFICANT_PUNCTUATION = re.compile(r"[&+#♯♭]|\d[^\w,]+\d")
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[^\w,]+(?=\d)")
_SHARP = re.compile(r"(?<=\b[a-g])#|♯")


class _PunctuationTable(dict[int, int | None]):
    """A `str.translate` table that deletes punctuation, filled lazily for each code point."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        is_punctuation = (
            category[0] in "PZC" or category == "Sk" or (code < 128 and category[0] == "S")
        )
        self[code] = None if is_punctuation else code
        return self[code]


_PUNCTUATION_TABLE = _PunctuationTable()


def normalize_text(text: str) -> str:
    """Return `text` case-folded and without accents."""
    return text.lower() if text.isascii() else _normalize_unicode(text)


@lru_cache(maxsize=256)  # Saving a track normalizes each of its names several times.
def _normalize_unicode(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.replace("´", "'")).casefold()
    unaccented = _REPLACED_CHARACTERS.sub(
        lambda letter: _REPLACEMENTS[letter[0]], _ACCENTS.sub("", decomposed)
    )
    return unicodedata.normalize("NFC", unaccented)


def strip_punctuation(normalized_text: str) -> str:
    """Remove whitespace and punctuation. Text that is only punctuation, like "!!!", keeps it."""
    text = normalized_text
    if _SIGNIFICANT_PUNCTUATION.search(text):
        # "Op. 1, No. 1-2" is not "No. 12", and C♯ is not C.
        text = _SHARP.sub("sharp", _BETWEEN_DIGITS.sub("x", text)).replace("♭", "flat")
        text = text.replace("&", "and").replace(" + ", "and")
    if text.isascii():
        text = text.encode().translate(None, _ASCII_PUNCTUATION).decode()
    else:
        text = text.translate(_PUNCTUATION_TABLE)
    return text or "".join(normalized_text.replace("\0", "").split())
