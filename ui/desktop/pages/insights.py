"""The Insights page: listening time, and the recommender's accuracy on the user's own history."""

from datetime import date
from functools import partial

from PySide6.QtCore import QDateTime, QLocale
from PySide6.QtWidgets import QButtonGroup, QFrame, QScrollArea, QWidget

from engine.engine import Engine
from engine.formatting import format_count
from engine.recommend.types import EvaluationResult, ListeningSummary, PeriodUnit
from ui.desktop.pages.page import Page
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.services.track_cache import HISTORY_TOPICS
from ui.desktop.widgets.factories import create_button, create_label
from ui.desktop.widgets.layout import STRETCH, LayoutItem, create_column, create_row, wrap_layout
from ui.desktop.widgets.plots import Bar, ColumnChart, ProportionChart
from ui.desktop.widgets.text import format_total_duration

MIN_EVALUATED_PLAYS = 10  # With fewer plays, the hit rates are mostly noise.
_DATE_FORMATS = {"day": "d MMM", "week": "d MMM", "month": "MMM yyyy", "year": "yyyy"}
_LOADING_TEXT = "Working it out…"


def _create_card(*items: LayoutItem) -> QWidget:
    return wrap_layout(create_column(*items, spacing=8, margins=(16, 14)), "card")


class InsightsPage(Page):
    def __init__(
        self, *, engine: Engine, task_runner: TaskRunner, revision_poller: RevisionPoller
    ) -> None:
        super().__init__("Insights")
        self._engine = engine
        self._task_runner = task_runner
        self._period_unit = "day"

        self.hours_chart = ColumnChart("Listening over time")
        self.accuracy_chart = ProportionChart("Next track in the top 10")
        self.skip_chart = ProportionChart("Skipped")
        self.total_label = create_label(_LOADING_TEXT, "dim", wrap=True)
        self.accuracy_label = create_label(_LOADING_TEXT, "dim", wrap=True)
        self.skip_label = create_label(_LOADING_TEXT, "dim", wrap=True)
        scroll_area = QScrollArea(widgetResizable=True)
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        scroll_area.setWidget(self._create_cards())
        self.subtitle.setText("Worked out on this computer, from your own history")
        self.build_layout(scroll_area)

        revision_poller.subscribe_to_topics(HISTORY_TOPICS, self._load_summary, self)
        revision_poller.subscribe_to_topics(
            HISTORY_TOPICS, self._load_evaluation, self, min_interval_seconds=20
        )

    def _create_cards(self) -> QWidget:
        unit_buttons = QButtonGroup(self)
        for unit in _DATE_FORMATS:
            button = create_button(f"{unit.title()}s", partial(self._select_unit, unit), "chip")
            button.setCheckable(True)
            button.setChecked(unit == self._period_unit)
            unit_buttons.addButton(button)
        hours_heading = create_label("Listening over time", "heading")
        hours_header = create_row(hours_heading, STRETCH, *unit_buttons.buttons(), spacing=4)
        hours_card = _create_card(hours_header, self.total_label, self.hours_chart)
        accuracy_heading = create_label("Next track in the top 10", "heading")
        skip_heading = create_label("Skipped", "heading")
        bottom_row = create_row(
            _create_card(accuracy_heading, self.accuracy_chart, self.accuracy_label, STRETCH),
            _create_card(skip_heading, self.skip_chart, self.skip_label, STRETCH),
            spacing=12,
        )
        bottom_row.setStretch(0, 1)
        bottom_row.setStretch(1, 1)
        cards = create_column(hours_card, bottom_row, spacing=12, margins=(8, 4, 12, 16))
        cards.setStretch(0, 1)
        return wrap_layout(cards, "sheet")

    def _select_unit(self, period_unit: str) -> None:
        self._period_unit = period_unit
        self._load_summary()

    def _load_summary(self) -> None:
        unit = PeriodUnit(self._period_unit)
        self._task_runner.submit_task(
            lambda: self._engine.insights.get_listening_summary(unit, date.today()),
            self._show_summary,
            executor=Executor.STATISTICS,
            key=self,
        )

    def _load_evaluation(self) -> None:
        self._task_runner.submit_task(
            lambda: self._engine.insights.evaluate_ranker(self._task_runner.shutdown_event),
            self._show_evaluation,
            executor=Executor.EVALUATION,
            key=self.accuracy_chart,
        )

    def _show_summary(self, summary: ListeningSummary) -> None:
        time_span = f"in the last {format_count(len(summary.periods), self._period_unit)}"
        self._show_listening_time(summary, time_span)
        self._show_skip_rates(summary, time_span)

    def _show_listening_time(self, summary: ListeningSummary, time_span: str) -> None:
        bars = []
        for period in summary.periods:
            start = QDateTime.fromSecsSinceEpoch(int(period.start))
            label = QLocale().toString(start, _DATE_FORMATS[self._period_unit])
            bars.append(Bar(label, period.seconds / 3600, format_total_duration(period.seconds)))
        self.hours_chart.set_bars(bars)
        self.total_label.setText(
            f"{format_total_duration(summary.seconds)} {time_span}"
            if summary.seconds
            else f"Nothing {time_span}. Play some music, or import your history."
        )

    def _show_skip_rates(self, summary: ListeningSummary, time_span: str) -> None:
        recommended = summary.recommended
        others = summary.others
        bars = [
            Bar(label, stats.skip_rate, f"{stats.skip_rate:.0%}", highlighted=stats is recommended)
            for label, stats in (("Segue's picks", recommended), ("Everything else", others))
            if stats.plays
        ]
        self.skip_chart.set_bars(bars)
        self.skip_label.setText(
            f"Of {format_count(recommended.plays, 'pick')} and "
            f"{format_count(others.plays, 'other play')} {time_span}. Less is better."
            if recommended.plays
            else "Leave auto-queue on, and this shows how often you skip Segue's picks."
        )

    def _show_evaluation(self, result: EvaluationResult) -> None:
        hit_rates = {
            "Segue": result.segue,
            "Most played": result.most_played,
            "Shuffle": result.shuffle,
        }
        bars = [
            Bar(label, hit_rate, f"{hit_rate:.1%}", highlighted=label == "Segue")
            for label, hit_rate in hit_rates.items()
        ]
        has_enough_plays = result.plays >= MIN_EVALUATED_PLAYS
        self.accuracy_chart.set_bars(bars if has_enough_plays else [])
        self.accuracy_label.setText(
            "How often Next up offered the track that you chose, replayed over your last "
            f"{result.plays} choices."
            if has_enough_plays
            else f"Once you have chosen and heard {MIN_EVALUATED_PLAYS} tracks, this compares "
            "Segue with most played and shuffle."
        )
