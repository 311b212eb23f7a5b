"""Tests of the window with a real MPD server and a real MPRIS player."""

from PySide6.QtWidgets import QCheckBox

from player_ext.mpd.library_sync import LibrarySync
from player_ext.settings import PlayerSettings
from player_ext.state import Capability, PlaybackStatus
from tests.support.desktop_bus import run_mpv


def select_player(driver, name):
    menu = driver.window.now_playing.player_button.menu()

    def find_actions():
        menu.aboutToShow.emit()
        driver.wait_until_idle()
        return [action for action in menu.actions() if action.text() == name]

    driver.wait_until(find_actions)[0].trigger()
    driver.wait_until(lambda: driver.window.now_playing.player_button.text() == name)


def test_panels_control_mpd(mpd, driver):
    select_player(driver, "MPD")
    driver.wait_until(lambda: Capability.SAVE_PLAYLIST in driver.state.capabilities)
    mpd.client.add("Harbour/Salt.flac")
    mpd.client.play()
    mpd.client.pause(1)
    driver.wait_until(lambda: driver.current_title == "Salt" and len(driver.state.upcoming) == 3)
    title = driver.read_recommendations(driver.window.next_up)[3]
    driver.click_row_button(driver.window.next_up, 3, "Add to the queue")
    driver.wait_until(lambda: mpd.get_queue_paths()[1].endswith(f"/{title}.flac"))
    driver.wait_until(lambda: sum(not entry.is_recommendation for entry in driver.state.queue) == 2)

    driver.click_button("Continue the queue")
    driver.trigger_action("Save to MPD…")
    driver.accept_dialog("Kept")
    driver.wait_for_notification("Saved “Kept”")
    assert mpd.client.listplaylist("Kept") == mpd.get_queue_paths()[:2]
    driver.restart_window()
    assert driver.context.playback.player_name == "MPD"


def test_player_menu_stays_on_screen_when_it_grows(driver):
    menu = driver.window.now_playing.player_button.menu()
    screen = menu.screen().availableGeometry()
    menu.popup(screen.bottomLeft())
    driver.wait_until(lambda: len(menu.actions()) > 1)
    assert menu.geometry().bottom() <= screen.bottom()
    menu.close()


def test_track_outside_library_cannot_start_a_draft(mpd, open_window, monkeypatch):
    monkeypatch.setattr(LibrarySync, "request_sync", lambda *args, **options: None)
    driver = open_window()
    select_player(driver, "MPD")
    mpd.client.add("Harbour/Salt.flac")
    mpd.client.play()
    driver.wait_until(lambda: driver.current_title == "Salt")
    driver.trigger_action("Continue from these tracks")
    assert driver.notifications[-1].text == "That is not in the library."
    driver.window.track_actions.continue_queue()
    assert not driver.context.playlist_model.playlists


def test_unavailable_player_shows_waiting_state(driver):
    select_player(driver, "MPD")
    driver.wait_until(lambda: driver.window.now_playing.title_label.text() == "Waiting for MPD")
    assert not driver.window.playback_actions.play_pause.isEnabled()


def test_mpris_player_is_controlled_and_its_recording_can_be_disabled(
    session_bus, driver, music_directory
):
    with run_mpv(music_directory / "Harbour/Undertow.flac"):
        select_player(driver, "mpv")
        driver.wait_until(lambda: driver.current_title == "Undertow")
        driver.click_button("Play or pause")
        driver.wait_until(lambda: driver.state.status is PlaybackStatus.PAUSED)
        dialog = driver.open_settings()
        checkboxes = driver.wait_until(
            lambda: [box for box in dialog.findChildren(QCheckBox) if box.text() == "mpv"]
        )
        checkboxes[0].click()
        driver.wait_until_idle()
    assert driver.engine.settings.get_section(PlayerSettings).recording_overrides == {
        "mpris:mpv": False
    }
