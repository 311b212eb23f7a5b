import json
import re

import pytest

from scripts.command_reference import JSON_SHAPES, PAGE_PATH, render_page
from tests.support.commands import invoke_cli
from tests.support.histories import START_TIME, TIDE, make_spotify_export
from tests.support.library import add_tracks, make_unrelated_tags, record_plays
from ui.cli.main import main

ARGUMENTS = {
    "continue": ["Rain"],
    "feedback": ["more"],
    "forget": ["1"],
    "import": ["export.json"],
    "path": ["test:1", "test:2"],
    "radio": ["--artist", "Artist 1"],
    "reorder": ["Rain"],
    "train": ["--model", "hawkes"],
}
JSON_COMMANDS = [
    name
    for name, command in main.commands.items()
    if "as_json" in {parameter.name for parameter in command.params}
]


def test_the_page_is_up_to_date():
    assert PAGE_PATH.read_text("utf-8") == render_page(), (
        "Run `python -m scripts.command_reference`."
    )


def test_every_option_has_help_text():
    options = (parameter for command in main.commands.values() for parameter in command.params)
    assert not [
        parameter.name
        for parameter in options
        if parameter.param_type_name == "option" and not parameter.help
    ]


@pytest.mark.parametrize("name", JSON_COMMANDS)
def test_json_output_has_the_documented_shape(name, engine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    track_ids = add_tracks(engine, make_unrelated_tags(9))
    record_plays(engine, track_ids[:3])
    engine.playlists.create_playlist("Rain", track_ids[:2])
    (tmp_path / "export.json").write_text(make_spotify_export([(TIDE, START_TIME)]))
    engine.importer.import_paths([tmp_path / "export.json"])
    engine.scanner.scan_directories([tmp_path])

    result = invoke_cli(name, *ARGUMENTS.get(name, ()), "--json")

    assert result.exit_code == 0, result.stderr
    output = json.loads(result.stdout)
    shape = JSON_SHAPES[name]
    item = output[0] if shape.startswith("[") else output
    assert isinstance(item, dict if "{" in shape else str)
    if "{" in shape:
        fields = set(re.findall(r"\w+", shape))
        assert fields <= set(item) if "..." in shape else fields == set(item)
