"""Connecting a Subsonic server, and entering MPD's password, in the window."""

from PySide6.QtWidgets import QLineEdit

from player_ext.mpd.connection import MpdAddress
from player_ext.subsonic.settings import SubsonicSettings
from tests.support.keyrings import find_files_containing
from tests.support.subsonic import PASSWORD, SONG_COUNT, USERNAME, connect_and_sync
from ui.desktop.actions.subsonic import SubsonicForm


def open_settings_section(driver, name):
    dialog = driver.open_settings()
    names = [dialog.section_list.item(row).text() for row in range(dialog.section_list.count())]
    dialog.section_list.setCurrentRow(names.index(name))
    return dialog


def test_first_run_with_only_a_server(open_window, supysonic, memory_keyring):
    driver = open_window()
    driver.engine.settings.update_section(SubsonicSettings, publishes_mixes=False)
    menu = driver.window.now_playing.player_button.menu()
    next(action for action in menu.actions() if action.text() == "Subsonic server…").trigger()
    dialog = driver.wait_for_dialog()
    form = dialog.findChild(SubsonicForm)
    driver.wait_until(form.isEnabled)
    form.address_field.setText(supysonic.url)
    form.username_field.setText(USERNAME)
    for password, expected in (("wrong", "rejected the user name"), (PASSWORD, "no skips")):
        form.password_field.setText(password)
        driver.click_button("Connect", form)
        driver.wait_until(form.isEnabled)
        assert expected in form.status_label.text()
    assert not form.password_field.text()
    dialog.accept()
    driver.wait_until(lambda: driver.window.location == "Tracks")
    driver.wait_until(lambda: len(driver.read_column()) == SONG_COUNT)

    driver.play_track("Song 2")
    driver.wait_until(lambda: len(driver.state.upcoming) == 3)
    driver.select_rows("Song 1", "Song 3")
    driver.trigger_action("Continue from these tracks")
    driver.wait_until_idle()
    driver.trigger_action("Save to the server…")
    driver.accept_dialog("Kept")
    driver.wait_for_notification("Saved “Kept” to the server")
    assert supysonic.read_playlists()["Kept"] == ["Song 1", "Song 3"]
    assert not find_files_containing(driver.engine.paths.data_directory, PASSWORD)


def test_unreachable_server_is_reported_and_can_be_disconnected(engine, open_window, open_subsonic):
    connect_and_sync(engine, open_subsonic)
    open_subsonic.stop()
    driver = open_window()
    driver.wait_for_notification("Cannot reach the Subsonic server")
    form = open_settings_section(driver, "Subsonic").findChild(SubsonicForm)
    driver.wait_until(lambda: "Cannot reach" in form.status_label.text())
    driver.click_button("Disconnect", form)
    driver.wait_until(lambda: "Disconnected" in form.status_label.text())
    assert not engine.settings.get_section(SubsonicSettings).url


def test_mpd_password_is_saved_outside_the_database(engine, open_window, memory_keyring):
    driver = open_window()
    dialog = open_settings_section(driver, "Players")
    fields = {field.accessibleName(): field for field in dialog.findChildren(QLineEdit)}
    fields["Host or socket"].setText(f"{PASSWORD}@/run/music")
    fields["Host or socket"].editingFinished.emit()
    driver.wait_until(lambda: fields["MPD password"].placeholderText() == "Saved")
    assert fields["Host or socket"].text() == "/run/music"
    assert MpdAddress.from_settings(engine) == MpdAddress("/run/music", password=PASSWORD)
    assert not find_files_containing(engine.paths.data_directory, PASSWORD)
    driver.click_button("Forget", dialog)
    driver.wait_until(lambda: not memory_keyring.passwords)
