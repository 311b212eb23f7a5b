import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPlainTextEdit

from engine.history.play import EndReason, SelectionSource
from tests.support.histories import SALT, START_TIME, TIDE, make_lastfm_export
from tests.support.library import record_plays
from ui.desktop.pages.history import PAGE_SIZE
from ui.desktop.tracks.columns import create_title_column
from ui.desktop.tracks.model import Row


def get_track_ids(driver, *titles):
    return [driver.get_track_id(title) for title in titles]


def test_plays_are_listed_and_erased(driver, qtbot):
    record_plays(driver.engine, get_track_ids(driver, "Low Tide"), played_seconds=40)
    recent_ids = get_track_ids(driver, "Salt", "Undertow")
    record_plays(
        driver.engine, recent_ids, time.time() - 100, played_seconds=10, ended=EndReason.SKIPPED
    )
    driver.trigger_action("History")
    assert driver.read_column() == ["Undertow", "Salt", "Low Tide"]
    assert driver.read_column("Heard") == ["0:10", "0:10", "0:40"]
    driver.select_rows("Salt")
    qtbot.keyClick(driver.page.table, Qt.Key.Key_Delete)
    driver.accept_dialog()
    assert driver.read_column() == ["Undertow", "Low Tide"]
    driver.click_button("Forget a period…")
    driver.accept_dialog()
    driver.accept_dialog()
    assert driver.read_column() == ["Low Tide"]


def test_scrolling_loads_next_page(driver):
    record_plays(driver.engine, get_track_ids(driver, "Tin") * (PAGE_SIZE + 5))
    driver.trigger_action("History")
    driver.wait_until(lambda: driver.page.table.track_model.rowCount() == PAGE_SIZE)
    driver.page.table.scrollToBottom()
    driver.wait_until(lambda: driver.page.table.track_model.rowCount() == PAGE_SIZE + 5)


def test_dropped_export_is_imported_reported_and_undone(driver, tmp_path):
    (tmp_path / "scrobbles.csv").write_text(
        make_lastfm_export([(TIDE, START_TIME), (SALT, START_TIME + 600)])
    )
    driver.drop_paths(driver.window, [tmp_path / "scrobbles.csv"])
    report = driver.wait_for_dialog().findChild(QPlainTextEdit).toPlainText()
    assert "2 plays, 1 of them" in report
    assert "Salt, Smoke" in report
    driver.click_button("Undo this import", driver.wait_for_dialog())
    driver.wait_until(lambda: driver.engine.history.count_plays() == 0)


def test_insights_plot_listening_time_accuracy_and_skips(driver):
    repeated_ids = get_track_ids(driver, "Tin", "Coil", "Keel", "Hiver", "Rust", "Oar")
    end_time = record_plays(driver.engine, repeated_ids * 5, time.time() - 9000, played_seconds=120)
    play_fields = {"chosen_by": SelectionSource.SEGUE, "ended": EndReason.SKIPPED}
    end_time = record_plays(
        driver.engine, get_track_ids(driver, "Salt"), end_time, played_seconds=5, **play_fields
    )
    record_plays(
        driver.engine,
        get_track_ids(driver, "Undertow") * 3,
        end_time,
        played_seconds=39,
        **play_fields,
    )
    driver.trigger_action("Insights")
    page = driver.page
    driver.wait_until(lambda: page.accuracy_chart.bars)
    driver.wait_until_idle()
    assert round(sum(bar.value for bar in page.hours_chart.bars) * 3600) == 30 * 120 + 5 + 3 * 39
    assert [bar.text for bar in page.skip_chart.bars] == ["25%", "0%"]
    segue_bar, _, shuffle_bar = page.accuracy_chart.bars
    assert segue_bar.value > shuffle_bar.value
    driver.click_button("Months")
    driver.wait_until(lambda: len(page.hours_chart.bars) == 24)
    assert not page.grab().isNull()


def test_closing_window_cancels_evaluation(driver, monkeypatch):
    stop_events = []
    monkeypatch.setattr(
        driver.engine.recommender,
        "evaluate_ranker",
        lambda stop=None: stop_events.append(stop) or stop.wait(60),
    )
    driver.trigger_action("Insights")
    (stop_event,) = driver.wait_until(lambda: stop_events)
    driver.window.navigate_to("Tracks")
    driver.restart_window()
    assert stop_event.is_set()


def test_backup_and_history_export_write_files(driver, tmp_path):
    record_plays(driver.engine, get_track_ids(driver, "Tin"))
    for action_text, file_name in (("Back up…", "all.segue"), ("Export the history…", "log.csv")):
        driver.trigger_action(action_text)
        driver.accept_dialog(tmp_path / file_name)
        driver.wait_for_notification(file_name)
        assert b"Zinc Choir" in (tmp_path / file_name).read_bytes()


def test_row_is_blank_while_its_track_is_loading(driver):
    record_plays(driver.engine, [driver.get_track_id("Salt")])
    (entry,) = driver.engine.history.get_latest(1)
    assert create_title_column(lambda row: False).get_cell(Row(0, None, entry)).text == ""
