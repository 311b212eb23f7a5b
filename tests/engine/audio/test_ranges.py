import numpy as np
import pytest

from engine.audio.decoder import SAMPLE_RATE, decode_excerpts
from engine.audio.repository import AudioRepository
from engine.parsing.uris import TimeRange
from tests.support.cue_sheets import FREQUENCIES, find_peak_frequency, write_cue_album, write_image


@pytest.mark.parametrize(("extension", "seconds"), [("flac", 6), ("flac", 18), ("mp3", 6)])
def test_excerpts_lie_within_the_range(tmp_path, extension, seconds):
    path = write_image(tmp_path / f"a.{extension}", seconds)
    ranges = (TimeRange(0, seconds), TimeRange(seconds, 2 * seconds), TimeRange(2 * seconds))
    for time_range, expected in zip(ranges, FREQUENCIES, strict=True):
        excerpts = decode_excerpts(str(path), time_range)[:, 0]
        assert len(excerpts) == seconds // 3
        for samples in (excerpts[0, :1600], excerpts[-1, -1600:]):
            assert find_peak_frequency(samples, SAMPLE_RATE) == expected


def test_each_cue_track_is_analyzed_separately(engine, tmp_path):
    write_cue_album(tmp_path / "music", track_seconds=6)
    engine.scanner.scan_directories([tmp_path / "music"])
    assert engine.audio.analyze_pending().analyzed_count == 3
    features = AudioRepository(engine.store).load_features()[1]
    assert len(np.unique(features, axis=0)) == 3
