from datetime import date, datetime

import pytest

from engine.history.play import EndReason, SelectionSource
from engine.recommend.types import PeriodUnit, SkipStats
from tests.support.library import add_tracks, make_unrelated_tags, record_plays

TODAY = date(2024, 1, 10)  # a Wednesday


@pytest.mark.parametrize(
    ("unit", "last_start", "plays"),
    [
        (PeriodUnit.DAY, TODAY, [1, 2]),
        (PeriodUnit.WEEK, date(2024, 1, 8), [0, 3]),
        (PeriodUnit.MONTH, date(2024, 1, 1), [1, 3]),
        (PeriodUnit.YEAR, date(2024, 1, 1), [1, 3]),
    ],
)
def test_periods_follow_the_local_calendar(engine, unit, last_start, plays):
    ids = add_tracks(engine, make_unrelated_tags(3))
    record_plays(engine, ids[:1], datetime(2023, 12, 31, 23).timestamp())
    record_plays(engine, ids, datetime(2024, 1, 9, 23, 58).timestamp())
    summary = engine.insights.get_listening_summary(unit, TODAY)
    assert datetime.fromtimestamp(summary.periods[-1].start).date() == last_start
    assert [period.play_count for period in summary.periods[-2:]] == plays
    assert summary.seconds == 800


def test_skips_of_recommendations_are_counted_separately(engine):
    ids = add_tracks(engine, make_unrelated_tags(4))
    end = record_plays(engine, ids, datetime(2024, 1, 5).timestamp())
    end = record_plays(engine, ids[:3], end, chosen_by=SelectionSource.SEGUE)
    record_plays(engine, ids[3:], end, 10, chosen_by=SelectionSource.SEGUE, ended=EndReason.SKIPPED)
    summary = engine.insights.get_listening_summary(PeriodUnit.DAY, TODAY)
    assert (summary.recommended, summary.others) == (SkipStats(4, 1), SkipStats(4, 0))
