"""Journeys that ask for music: radio, mixes, paths, reordering and ratings."""

import time

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QCheckBox, QDialogButtonBox

from engine.recommend.settings import MixSettings
from engine.recommend.types import FeedbackKind, MixKind, MixRequest
from tests.support.window import LEFT_BUTTON, NO_MODIFIER
from ui.desktop.dialogs.mix_builder import MixForm
from ui.desktop.dialogs.path_form import PathForm


def wait_for_radio(driver):
    """Return the stored request, once the window shows it and has started playback."""
    driver.wait_until(lambda: driver.window.next_up.radio_banner.isVisible() and driver.state.queue)
    return driver.engine.mixes.get_radio()


def open_builder(driver):
    driver.trigger_action("Home")
    driver.click_button("Build a mix…")
    return driver.wait_for_dialog().findChild(MixForm)


def test_genre_radio_stays_inside_the_genre_until_it_is_left(driver):
    panel = driver.window.next_up
    driver.click_button("Auto-queue")
    driver.trigger_action("Genres")
    driver.click_tile("Folk", "Genres", button_index=0)

    assert wait_for_radio(driver) == MixRequest(genres=("Folk",))
    assert "Folk" in panel.radio_label.text()
    driver.wait_until(lambda: driver.state.upcoming and driver.current_title)
    driver.context.playback.send_command(lambda player: player.pause_playback())
    driver.wait_until_idle()
    assert panel.controls.auto_queue_switch.isChecked()
    assert all(entry.is_recommendation for entry in driver.state.queue)
    items = [*driver.state.queue, *panel.list_view.recommendations]
    assert {item.track.tags.genre for item in items} == {"Folk"}

    driver.click_button("Leave")
    driver.wait_until_idle()
    assert not panel.radio_banner.isVisible()
    assert driver.engine.mixes.get_radio().is_empty
    assert {item.track.tags.genre for item in panel.list_view.recommendations} > {"Folk"}


@pytest.mark.parametrize(
    ("page", "section", "name", "expected_albums"),
    [
        ("Albums", None, "Ores", {"Ores"}),
        ("Artists", None, "Zinc Choir", {"Ores"}),
        ("Folders", None, "Été", {"Été"}),
        ("Genres", "Decades", "1990s", {"Harbour", "Wires"}),
    ],
)
def test_radio_starts_from_the_page_of_a_group(driver, page, section, name, expected_albums):
    driver.trigger_action(page)
    driver.click_tile(name, section)
    driver.click_button("Radio", driver.page)
    wait_for_radio(driver)
    assert name[:3] in driver.window.next_up.radio_label.text()
    assert driver.state.queue[0].track.tags.album in expected_albums


def test_track_radio_plays_the_track_and_survives_a_restart(driver, qtbot):
    table = driver.page.table
    point = table.get_radio_rect(driver.read_column().index("Salt")).center()
    qtbot.mouseClick(table.viewport(), LEFT_BUTTON, NO_MODIFIER, point)
    assert wait_for_radio(driver) == MixRequest(tracks=(driver.get_track_id("Salt"),))
    driver.wait_until(lambda: driver.current_title == "Salt")
    assert not driver.state.current.is_recommendation
    driver.restart_window()
    driver.wait_until(lambda: "Salt" in driver.window.next_up.radio_label.text())


def test_radio_from_the_playing_track_does_not_restart_it(driver):
    driver.play_track("Salt")
    entry_key = driver.state.current.key
    driver.click_button("Radio from this track")
    wait_for_radio(driver)
    driver.wait_until_idle()
    assert driver.state.current.key == entry_key


def test_playlist_radio_follows_the_playlist(driver):
    driver.context.playlist_model.create_playlist("Evening", [driver.get_track_id("Salt")])
    driver.wait_for_notification("Saved")
    driver.click_button("Radio", driver.page)
    assert wait_for_radio(driver) == MixRequest(playlists=("Evening",))


def test_radio_without_matches_says_why_and_changes_nothing(driver):
    driver.trigger_action("Genres")
    driver.read_tiles("Genres")
    driver.engine.feedback.add_entry(
        FeedbackKind.NEVER_ARTIST, driver.get_track_id("Tin"), time.time()
    )
    driver.click_tile("1970s", "Decades", button_index=0)
    assert driver.wait_until(lambda: driver.notifications)[-1].text
    assert driver.engine.mixes.get_radio().is_empty
    assert not driver.state.queue


def test_daily_mix_opens_from_home_and_plays(driver):
    driver.trigger_action("Home")
    driver.wait_until(lambda: driver.context.mix_model.is_current)
    mix = next(mix for mix in driver.context.mix_model.mixes if mix.kind is MixKind.DAILY)
    driver.click_tile(mix.name, "Your mixes")
    assert driver.read_column() == [item.track.tags.title for item in mix.recommendations]
    assert all(driver.read_column("Why"))
    driver.click_button("Play", driver.page)
    assert driver.wait_until(lambda: driver.state.queue)[0].track.id == mix.track_ids[0]


def test_mix_is_built_saved_and_deleted(driver):
    form = open_builder(driver)
    form.genre_field.setText("Jazz")
    form.first_year_field.setValue(1990)
    driver.accept_dialog()
    assert driver.read_column("Artist") == ["Mira Voss"] * 5
    assert driver.page.message_label.isVisible()
    assert "5" in driver.page.message_label.text()

    driver.click_button("Save mix…")
    driver.accept_dialog("<b>Late</b> jazz")
    driver.wait_for_notification("Saved")
    driver.restart_window()
    driver.click_tile("<b>Late</b> jazz", "Your mixes")
    assert driver.read_column("Artist") == ["Mira Voss"] * 5
    driver.trigger_action("Home")
    driver.open_tile_menu("<b>Late</b> jazz", "Your mixes")["Delete this mix…"].trigger()
    driver.accept_dialog()
    assert "<b>Late</b> jazz" not in driver.read_tiles("Your mixes")


def test_unknown_artist_in_the_builder_is_reported_and_the_form_is_kept(driver):
    open_builder(driver).artist_field.setText("Nobody")
    driver.accept_dialog()
    driver.wait_until_idle()
    form = driver.wait_for_dialog().findChild(MixForm)
    assert form.artist_field.text() == "Nobody"
    assert "Nobody" in form.error_label.text()


def test_calm_and_energetic_mixes_are_disjoint(driver):
    albums = {}
    for mood in ("Calm", "Energetic"):
        driver.trigger_action("Home")
        driver.click_button(mood)
        driver.wait_until_idle()
        albums[mood] = {item.track.tags.album for item in driver.page.mix.recommendations}
    assert "Ores" in albums["Energetic"]
    assert albums["Calm"]
    assert not albums["Calm"] & albums["Energetic"]


def test_loved_mix_is_empty_with_a_reason_until_a_song_is_loved(driver, music_directory):
    original_bytes = (music_directory / "Harbour" / "Salt.flac").read_bytes()
    driver.trigger_action("Home")
    driver.click_button("Loved")
    assert driver.read_column() == []
    assert all(driver.page.empty_state.text.split("\n"))

    driver.play_track("Salt")
    driver.click_button("Love")
    driver.wait_for_notification("Loved: Salt")
    driver.trigger_action("Home")
    driver.click_button("Loved")
    assert driver.read_column() == ["Salt"]
    assert (music_directory / "Harbour" / "Salt.flac").read_bytes() == original_bytes
    driver.click_button("Love")
    driver.wait_for_notification("No rating: Salt")


def test_stars_are_set_by_click_and_menu_and_can_be_undone(driver, qtbot):
    driver.window.resize(1280, 720)
    driver.trigger_action("Rating")
    salt_id, keel_id = map(driver.get_track_id, ("Salt", "Keel"))
    table = driver.page.table
    column = driver.get_column_index("Rating")
    rect = table.visualRect(table.track_model.index(driver.read_column().index("Salt"), column))
    qtbot.mouseClick(table.viewport(), LEFT_BUTTON, NO_MODIFIER, rect.center() + QPoint(1, 0))
    driver.wait_for_notification("3 stars: Salt")
    driver.select_rows("Keel")
    driver.trigger_action("4 stars")
    driver.wait_until_idle()
    table.horizontalHeader().sectionClicked.emit(column)
    assert driver.read_column()[:2] == ["Keel", "Salt"]

    driver.select_rows("Salt", "Keel", "Tin")
    driver.trigger_action("1 star")
    driver.wait_for_notification("1 star: 3 tracks")
    driver.trigger_action("Undo")
    driver.wait_until_idle()
    assert driver.engine.ratings.get_all_ratings() == {salt_id: 3, keel_id: 4}


def test_path_leads_from_a_selected_track_to_a_searched_one(driver, qtbot):
    driver.select_rows("Salt")
    driver.trigger_action("Find a path…")
    dialog = driver.wait_for_dialog()
    form = dialog.findChild(PathForm)
    driver.wait_until_idle()
    button_box = dialog.findChild(QDialogButtonBox)
    assert not button_box.button(QDialogButtonBox.StandardButton.Ok).isEnabled()
    qtbot.keyClicks(form.end_picker.search_field, "givre")
    form.count_field.setValue(5)
    driver.wait_until_idle()
    driver.accept_dialog()
    titles = driver.read_column()
    assert (titles[0], titles[-1], len(titles)) == ("Salt", "Givre", 5)


def test_reorder_groups_similar_tracks_and_is_undoable(driver):
    titles = ["Salt", "Givre", "Low Tide", "Hiver", "Undertow", "Écume"]
    track_ids = [driver.get_track_id(title) for title in titles]
    driver.context.playlist_model.create_playlist("Mixed", track_ids)
    driver.click_button("Reorder")
    driver.wait_for_notification("Reordered")
    albums = driver.read_column("Album")
    assert len(set(albums[:3])) == len(set(albums[3:])) == 1
    assert driver.engine.playlists.list_playlists()[0].track_ids != track_ids
    driver.trigger_action("Undo")
    assert driver.read_column() == titles
    assert driver.engine.playlists.list_playlists()[0].track_ids == track_ids


def test_destinations_are_stored_and_the_directory_is_written(driver, tmp_path):
    output_directory = tmp_path / "phone"
    output_directory.mkdir()
    driver.trigger_action("Keep mixes in a folder or MPD…")
    dialog = driver.wait_for_dialog()
    driver.click_button("Choose a folder…", dialog)
    driver.accept_dialog(output_directory)
    driver.wait_for_notification("Your mixes are in")
    dialog.section_stack.currentWidget().findChild(QCheckBox).click()
    driver.wait_until_idle()
    assert driver.engine.settings.get_section(MixSettings) == MixSettings(
        str(output_directory), True
    )
    assert list(output_directory.glob("*.m3u8"))
    driver.click_button("Stop", dialog)
    driver.wait_until_idle()
    assert not driver.engine.settings.get_section(MixSettings).directory
