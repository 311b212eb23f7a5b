from PySide6.QtCore import QPoint, Qt

from engine.library.track import Origin, Tags
from engine.recommend.types import FeedbackKind
from player_ext.state import PlaybackStatus, RepeatMode
from tests.support.window import LEFT_BUTTON, NO_MODIFIER
from ui.desktop.services.task_runner import Executor
from ui.desktop.tracks.drag_drop import encode_track_ids


def test_playback_controls_apply_and_persist_across_restart(driver, qtbot):
    driver.play_track("Salt")
    bar = driver.window.now_playing
    assert (bar.title_label.text(), bar.subtitle_label.text()) == ("Salt", "Glass Otters · Harbour")
    driver.click_button("Play or pause")
    driver.wait_until(lambda: driver.state.status is PlaybackStatus.PAUSED)
    for slider in (bar.position_slider, bar.volume_slider):
        qtbot.mouseClick(slider, LEFT_BUTTON, NO_MODIFIER, slider.rect().center())
    driver.click_button("Shuffle")
    driver.click_button("Repeat")
    driver.wait_until(lambda: driver.state.repeat is RepeatMode.ALL)
    driver.trigger_action("Queue")
    driver.window.resize(1000, 640)
    driver.restart_window()
    driver.wait_until(lambda: driver.current_title == "Salt")
    state = driver.state
    assert 18 <= state.position <= 22
    assert 0.45 <= state.volume <= 0.55
    assert (state.shuffle, state.repeat) == (True, RepeatMode.ALL)
    assert (driver.window.location, driver.window.height()) == ("Queue", 640)


def test_queue_can_be_reordered_trimmed_and_cleared(driver, qtbot):
    driver.click_button("Auto-queue")
    driver.play_track("Salt")
    driver.select_rows("Low Tide", "Undertow", "Tin")
    driver.trigger_action("Add to the queue")
    driver.trigger_action("Queue")
    assert driver.read_column() == ["Salt", "Low Tide", "Undertow", "Tin"]
    driver.select_rows("Low Tide")
    driver.drop_mime_data(driver.page.table.viewport(), encode_track_ids([1]), QPoint(200, 300))
    driver.wait_until(lambda: driver.read_column() == ["Salt", "Undertow", "Tin", "Low Tide"])
    qtbot.keyClick(driver.page.table, Qt.Key.Key_Delete)
    driver.wait_until(lambda: driver.read_column() == ["Salt", "Undertow", "Tin"])
    driver.click_button("Next")
    driver.wait_until(lambda: driver.current_title == "Undertow")
    driver.click_button("Clear")
    driver.wait_until(lambda: driver.read_column() == ["Undertow"])
    driver.trigger_action("Undo")
    driver.wait_until(lambda: driver.read_column() == ["Salt", "Undertow", "Tin"])
    assert driver.current_title == "Undertow"


def test_undo_restores_user_entries_at_their_positions(driver, qtbot):
    def get_user_titles():
        return [
            entry.track.tags.title for entry in driver.state.queue if not entry.is_recommendation
        ]

    driver.play_track("Salt")
    driver.select_rows("Low Tide", "Undertow")
    driver.trigger_action("Add to the queue")
    driver.trigger_action("Queue")
    driver.wait_until(lambda: len(driver.state.upcoming) == 3 and len(get_user_titles()) == 3)
    driver.select_rows("Low Tide")
    qtbot.keyClick(driver.page.table, Qt.Key.Key_Delete)
    driver.wait_until(lambda: get_user_titles() == ["Salt", "Undertow"])
    driver.trigger_action("Undo")
    driver.wait_until(lambda: get_user_titles() == ["Salt", "Low Tide", "Undertow"])
    driver.click_button("Clear")
    driver.wait_until(lambda: get_user_titles() == ["Salt"])
    driver.trigger_action("Undo")
    driver.wait_until(lambda: get_user_titles() == ["Salt", "Low Tide", "Undertow"])


def test_private_listening_records_no_play(driver):
    driver.trigger_action("Private listening")
    driver.wait_until_idle()
    driver.play_track("Salt")
    driver.play_track("Undertow")
    driver.restart_window()
    driver.wait_until(driver.window.playback_actions.private_listening.isChecked)
    assert driver.engine.history.count_plays() == 0


def test_private_listening_is_unchecked_if_its_write_fails(driver):
    def set_query_only(value):
        with driver.engine.store.read_transaction() as db:
            db.execute(f"PRAGMA query_only = {value}")

    driver.wait_until_idle()
    driver.context.task_runner.submit_task(lambda: set_query_only(1), executor=Executor.WRITE)
    driver.trigger_action("Private listening")
    driver.wait_until_idle()
    driver.context.task_runner.submit_task(lambda: set_query_only(0), executor=Executor.WRITE)

    assert driver.notifications[-1].is_error
    assert not driver.window.playback_actions.private_listening.isChecked()


def test_import_error_is_shown_without_stopping_playback(driver, tmp_path):
    driver.play_track("Salt")
    driver.wait_for_device_warning()
    (tmp_path / "notes.json").write_text("{")
    driver.drop_paths(driver.window, [tmp_path / "notes.json"])
    driver.wait_until(lambda: "notes.json" in driver.window.toast.message_label.text())
    assert driver.notifications[-1].is_error
    assert driver.state.status is PlaybackStatus.PLAYING


def test_commands_resolve_merged_track_ids(driver):
    tracks = driver.engine.tracks
    (old_id,) = tracks.save_tracks({"old": Tags("Old")}, Origin.HOST).values()
    tracks.merge_tracks({old_id: driver.get_track_id("Salt")})
    driver.context.playback.play_now([old_id])
    driver.wait_until(lambda: driver.current_title == "Salt")
    driver.window.track_actions.give_feedback(FeedbackKind.MORE_LIKE_THIS, [old_id])
    driver.wait_until(lambda: driver.notifications)
    assert driver.notifications[-1].text == "More like this: Salt"


def test_playback_error_names_track_on_screen_but_not_in_log(driver, tmp_path, caplog):
    missing_track = {(tmp_path / "gone.flac").as_uri(): Tags("Blush")}
    driver.context.playback.play_now(
        [*driver.engine.tracks.save_tracks(missing_track, Origin.FILE).values()]
    )
    driver.wait_for_notification("Blush")
    assert "Could not play" in caplog.text and "Blush" not in caplog.text


def test_queue_page_scrolls_to_current_track_after_restart(driver):
    track_ids = [driver.get_track_id("Tin")] * 60 + [driver.get_track_id("Salt")]
    driver.context.playback.enqueue_tracks(track_ids)
    driver.wait_until(lambda: len(driver.state.queue) >= len(track_ids))
    driver.context.playback.send_command(
        lambda player: player.jump_to_entry(player.state.queue[60].key)
    )
    driver.wait_until(lambda: driver.current_title == "Salt")
    driver.trigger_action("Queue")
    driver.restart_window()
    driver.wait_until(lambda: driver.current_title == "Salt")
    table = driver.page.table
    assert table.viewport().rect().intersects(table.visualRect(table.track_model.index(60, 1)))
