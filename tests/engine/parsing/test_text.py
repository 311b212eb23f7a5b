from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from engine.errors import BadInputError
from engine.parsing.text import decode_text

ENCODINGS = st.sampled_from(["utf-8", "utf-16", "utf-32", "cp1250", "cp1251", "cp932", "gb18030"])
ENCODED = st.builds(lambda text, name: text.encode(name, "replace"), st.text(), ENCODINGS)


@given(st.lists(st.binary(max_size=12) | ENCODED, max_size=3).map(b"".join))
def test_any_bytes_decode_to_storable_text_or_raise_bad_input_error(data):
    with suppress(BadInputError):
        assert b"\0" not in decode_text(data).encode()
