import json

from tests.support.audio import write_audio
from tests.support.commands import invoke_cli
from tests.support.music import synthesize_drums


def run_analyse(*arguments):
    return invoke_cli("analyse", *arguments)


def test_analyse_counts_tracks_and_reports_a_failure_once(engine, tmp_path):
    write_audio(tmp_path / "good.flac", samples=synthesize_drums(0))
    write_audio(tmp_path / "hush\x1b.flac", samples=synthesize_drums(0) * 0)
    engine.scanner.scan_directories([tmp_path])

    first = run_analyse("--json")
    second = run_analyse()

    assert json.loads(first.stdout) == {"analysed": 1, "failed": 1, "total": 1}
    assert first.stderr == f"Not analysed: {tmp_path}/hush\ufffd.flac: it is silent\n"
    assert (second.stdout, second.stderr) == ("Analysed 0 tracks, which makes 1 in all.\n", "")


def test_analysis_stays_disabled_until_enabled(engine):
    assert run_analyse("--off").exit_code == 0

    result = run_analyse()

    assert result.exit_code == 1
    assert "--on" in result.stderr
    assert run_analyse("--on").exit_code == 0
    assert engine.audio.is_enabled
