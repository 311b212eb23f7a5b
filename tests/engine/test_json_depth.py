import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import BadInputError
from engine.json_depth import MAX_JSON_DEPTH, validate_json_depth


@given(st.text('[]{}"\\a', max_size=12))
def test_json_depth_limit_is_exact_and_ignores_brackets_in_strings(text):
    document = text
    for level in range(MAX_JSON_DEPTH):
        document = [text, document] if level % 2 else {text: document}

    validate_json_depth(json.dumps(document).encode())
    with pytest.raises(BadInputError, match="nested more than 100 deep"):
        validate_json_depth(json.dumps([document]).encode())
