import shutil
import time

from PySide6.QtCore import Qt

from engine.recommend.settings import DiscoverySettings
from tests.support.library import record_plays


def test_row_buttons_play_and_queue_a_recommendation(driver):
    panel = driver.window.next_up
    driver.play_track("Salt")
    driver.trigger_action("Pause")
    driver.wait_until(lambda: len(driver.state.upcoming) == 3)
    titles = driver.read_recommendations(panel)
    assert titles[:3] == [entry.track.tags.title for entry in driver.state.upcoming]
    driver.click_row_button(panel, 1, "Add to the queue")
    queued_entry = driver.wait_until(
        lambda: [entry for entry in driver.state.upcoming if not entry.is_recommendation]
    )[0]
    assert queued_entry == driver.state.upcoming[0]
    assert queued_entry.track.tags.title == titles[1]
    driver.leave_panel(panel)
    expected_title = driver.read_recommendations(panel)[3]
    started_titles = []
    driver.context.playback.changed.connect(lambda: started_titles.append(driver.current_title))
    driver.click_row_button(panel, 3, "Play")
    driver.wait_until(lambda: expected_title in started_titles)


def test_dismissal_is_undoable(driver, qtbot):
    panel = driver.window.next_up
    first_title = driver.read_recommendations(panel)[0]
    panel.list_view.setCurrentIndex(panel.list_view.model().index(0))
    qtbot.keyClick(panel.list_view, Qt.Key.Key_Delete)
    assert first_title not in driver.read_recommendations(panel)
    driver.trigger_action("Undo")
    assert first_title in driver.read_recommendations(panel)


def test_rows_keep_their_positions_while_hovered(driver):
    panel = driver.window.next_up
    old_titles = driver.read_recommendations(panel)
    driver.hover_panel(panel)
    record_plays(
        driver.engine, [panel.list_view.recommendations[0].track.id], start_time=time.time() - 200
    )
    assert driver.read_recommendations(panel) == old_titles
    driver.leave_panel(panel)
    assert driver.read_recommendations(panel)[0] != old_titles[0]

    old_titles = driver.read_recommendations(panel)
    driver.hover_panel(panel)
    driver.click_row_button(panel, 1, "Not now")
    new_titles = driver.read_recommendations(panel)
    assert old_titles[1] not in new_titles
    assert {title: old_titles.index(title) for title in new_titles if title in old_titles} == {
        title: new_titles.index(title) for title in new_titles if title in old_titles
    }


def test_other_picks_action_changes_recommendations(driver):
    old_titles = driver.read_recommendations(driver.window.next_up)
    driver.trigger_action("Other picks")
    assert set(driver.read_recommendations(driver.window.next_up)) != set(old_titles)


def test_disabling_auto_queue_removes_queued_recommendations(driver):
    driver.play_track("Salt")
    driver.wait_until(lambda: driver.state.upcoming)
    driver.click_button("Auto-queue")
    driver.wait_until(lambda: not driver.state.upcoming)
    driver.restart_window()
    driver.wait_until_idle()
    assert not driver.window.next_up.controls.auto_queue_switch.isChecked()


def test_discovery_level_and_albums_mode_are_stored_and_shown(driver):
    controls = driver.window.next_up.controls
    driver.trigger_action("More discovery")
    driver.trigger_action("More discovery")
    driver.trigger_action("Whole albums")
    driver.wait_until_idle()
    assert driver.engine.settings.get_section(DiscoverySettings) == DiscoverySettings(
        0.7, albums=True
    )
    driver.engine.settings.update_section(DiscoverySettings, dial=0.0)
    driver.wait_until(lambda: controls.discovery_slider.value() == 0)


def test_play_with_empty_queue_starts_first_recommendation(driver):
    first_title = driver.read_recommendations(driver.window.next_up)[0]
    driver.click_button("Play or pause")
    assert driver.wait_until(lambda: driver.state.queue)[0].track.tags.title == first_title


def test_unmounted_drive_is_not_reported_as_empty_library(
    open_window, engine, music_directory, tmp_path
):
    drive_path = shutil.copytree(music_directory / "Kites", tmp_path / "drive")
    engine.scanner.scan_directories([drive_path])
    driver = open_window()
    driver.wait_until(lambda: driver.window.next_up.list_view.recommendations)
    drive_path.rename(tmp_path / "away")
    driver.restart_window()

    driver.wait_until(lambda: "plugged in" in driver.window.next_up.empty_state.text)


def test_single_track_library_lists_its_track_once_with_accurate_reason(
    open_window, engine, music_directory, tmp_path
):
    (tmp_path / "one").mkdir()
    shutil.copy(music_directory / "Harbour" / "Salt.flac", tmp_path / "one")
    engine.scanner.scan_directories([tmp_path / "one"])
    driver = open_window()
    panel = driver.window.next_up
    driver.play_track("Salt")
    driver.wait_until(lambda: len(driver.state.upcoming) == 3)

    assert driver.read_recommendations(panel) == ["Salt"]
    assert list(panel.list_view.badges.values()) == ["1"]
    assert "not played" not in panel.list_view.recommendations[0].reason
