from pathlib import Path
from urllib.parse import quote_from_bytes, unquote_to_bytes

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.parsing.uris import (
    TimeRange,
    add_time_range,
    list_path_variants,
    mpd_path_to_uri,
    path_to_uri,
    split_time_range,
    unquote_bytes,
    uri_to_path,
)


@pytest.mark.parametrize("uri", ["file:///music/Bay.flac", mpd_path_to_uri("Ash/Bay #1.flac")])
@pytest.mark.parametrize(
    ("time_range", "fragment"),
    [
        (None, ""),
        (TimeRange(0, 100), "#t=0,100"),
        (TimeRange(61.013, 200.5), "#t=61.013,200.5"),
        (TimeRange(200.5), "#t=200.5"),
    ],
)
def test_time_range_round_trips(uri, time_range, fragment):
    assert add_time_range(uri, time_range) == uri + fragment
    assert split_time_range(uri + fragment) == (uri, time_range)


def test_uri_with_time_range_resolves_to_its_file():
    path = Path("/music/Bay#t=1,2")
    assert split_time_range(path_to_uri(path)) == (path_to_uri(path), None)
    uri = add_time_range(path_to_uri(path), TimeRange(3, 4))
    assert uri_to_path(uri) == path
    assert list_path_variants(uri)[0] == str(path)


@given(st.binary())
def test_quoting_agrees_with_urllib(path):
    quoted_path = quote_from_bytes(path)
    assert path_to_uri(path) == f"file://{quoted_path}"
    assert unquote_bytes(quoted_path) == path


@given(st.text("%=_ \n0aAé/"))
def test_unquoting_malformed_text_agrees_with_urllib(text):
    assert unquote_bytes(text) == unquote_to_bytes(text)
