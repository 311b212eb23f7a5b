import os
import subprocess
import sys
from pathlib import Path

from player_ext.plugin.handlers import create_method_table

DOCS_DIRECTORY = Path(__file__).parents[3] / "docs"


def test_the_documented_client_runs(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    output = subprocess.check_output(
        [sys.executable, DOCS_DIRECTORY / "plugin_example.py"], text=True
    )
    assert output == "Windfall: Folk, like Paper Ferry\n"


def test_every_method_is_documented(engine):
    page = (DOCS_DIRECTORY / "plugins.md").read_text(encoding="utf-8")
    for name, (schema, _) in create_method_table(engine).items():
        (row,) = [line for line in page.splitlines() if line.startswith(f"| `{name}` |")]
        assert all(field in row for field in schema.__struct_fields__), name
