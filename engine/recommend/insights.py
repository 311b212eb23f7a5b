"""Listening statistics, and the ranker's accuracy for this user."""

import threading
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from engine.history.repository import PlayRepository
from engine.recommend.types import EvaluationResult, ListeningSummary, PeriodUnit, SkipStats

if TYPE_CHECKING:
    from engine.recommend.recommender import Recommender

MAX_YEAR_COUNT = 40


_PERIOD_COUNTS = {PeriodUnit.DAY: 30, PeriodUnit.WEEK: 26, PeriodUnit.MONTH: 24}


class InsightsService:
    def __init__(self, history: PlayRepository, recommender: Recommender) -> None:
        self._history = history
        self._recommender = recommender

    def get_listening_summary(self, unit: PeriodUnit, today: date) -> ListeningSummary:
        """Summarize the latest periods, which start at local midnight.

        Yearly periods go back to the first play.
        """
        statistics = self._history.statistics
        time_range = statistics.get_time_range()
        years = (
            (datetime.combine(today, time()).timestamp() - time_range[0]) / 3.15e7
            if time_range
            else 0
        )
        period_count = _PERIOD_COUNTS.get(unit) or int(min(max(years + 2, 5), MAX_YEAR_COUNT))
        days = [_get_period_start(unit, today, offset) for offset in range(1 - period_count, 2)]
        periods = statistics.get_period_stats(
            [datetime.combine(day, time()).timestamp() for day in days]
        )
        seconds = sum(period.seconds for period in periods)
        positives, skips, recommended_positives, recommended_skips = (
            sum(getattr(period, name) for period in periods)
            for name in (
                "play_count",
                "skip_count",
                "recommended_play_count",
                "recommended_skip_count",
            )
        )
        recommended = SkipStats(recommended_positives + recommended_skips, recommended_skips)
        others = SkipStats(positives + skips - recommended.plays, skips - recommended.skips)
        return ListeningSummary(periods, seconds, recommended, others)

    def evaluate_ranker(self, stop: threading.Event | None = None) -> EvaluationResult:
        return self._recommender.evaluate_ranker(stop)


def _get_period_start(unit: PeriodUnit, today: date, offset: int) -> date:
    """Return the first day of the period `offset` periods after the one containing `today`."""
    if unit is PeriodUnit.DAY:
        return today + timedelta(offset)
    if unit is PeriodUnit.WEEK:
        return today + timedelta(7 * offset - today.weekday())
    if unit is PeriodUnit.MONTH:
        year, month = divmod(today.year * 12 + today.month - 1 + offset, 12)
        return date(year, month + 1, 1)
    return date(today.year + offset, 1, 1)
