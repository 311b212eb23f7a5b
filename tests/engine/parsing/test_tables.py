import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from engine.parsing.tables import escape_formula, parse_records, parse_rows, unescape_formula

CELLS = st.text("ab ,;\"\n='é", max_size=6).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(CELLS, CELLS), max_size=5), st.sampled_from(",;\t|"))
def test_any_table_round_trips(table, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("Song Title", "ARTIST"), *table])
    parsed_records = parse_records(
        text.getvalue(), {"artist": ["artist"], "title": ["song_title"]}, ["title"]
    )
    assert [(row["title"], row["artist"]) for _, row in parsed_records] == table


def test_rows_include_their_line_numbers():
    assert list(parse_rows('sep=;\na;b,c\n\n"d\ne";f')) == [(2, ["a", "b,c"]), (4, ["d\ne", "f"])]


def test_a_missing_header_returns_none():
    assert parse_records("1,2\n", {"title": ["title"]}, ["title"]) is None


@given(st.text("'=+-@a"))
def test_formula_escaping_round_trips(cell):
    assert not escape_formula(cell).startswith(("=", "+", "-", "@"))
    assert unescape_formula(escape_formula(cell)) == cell
