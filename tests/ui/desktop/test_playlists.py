import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QComboBox, QListWidget, QSpinBox

from engine.recommend.types import FeedbackKind
from ui.desktop.tracks.drag_drop import encode_track_ids, move_items


@pytest.fixture
def playlist(driver):
    """Create and open the playlist "Mix", with three tracks."""
    driver.select_rows("Ampere", "Breaker", "Jetty")
    track_ids = driver.page.table.get_selected_ids()
    driver.trigger_action("New playlist…")
    driver.accept_dialog("Mix")
    driver.wait_until(lambda: driver.page.title.text() == "Mix")
    sidebar = driver.window.sidebar
    driver.drop_mime_data(
        sidebar.viewport(),
        encode_track_ids(track_ids),
        sidebar.visualRect(sidebar.currentIndex()).center(),
    )
    driver.wait_until(lambda: driver.read_recommendations(driver.window.continuation))


def read_stored_playlists(driver):
    driver.wait_until_idle()
    titles = {track.id: track.tags.title for track in driver.engine.tracks.get_all_tracks()}
    return {
        playlist.name: [titles[track_id] for track_id in playlist.track_ids]
        for playlist in driver.engine.playlists.list_playlists()
    }


@pytest.mark.usefixtures("playlist")
def test_every_edit_is_stored_and_undoable(driver, qtbot):
    snapshots = [read_stored_playlists(driver)]
    assert snapshots[0] == {"Mix": ["Ampere", "Breaker", "Jetty"]}
    driver.select_rows("Jetty")
    driver.drop_mime_data(
        driver.page.table.viewport(),
        encode_track_ids(driver.page.table.get_selected_ids()),
        QPoint(200, 2),
    )
    snapshots.append(read_stored_playlists(driver))
    driver.trigger_action("Move down")
    snapshots.append(read_stored_playlists(driver))
    qtbot.keyClick(driver.page.table, Qt.Key.Key_Delete)
    snapshots.append(read_stored_playlists(driver))
    driver.trigger_action("Rename…")
    driver.accept_dialog("Blend")
    snapshots.append(read_stored_playlists(driver))
    assert snapshots[1:] == [
        {"Mix": ["Jetty", "Ampere", "Breaker"]},
        {"Mix": ["Ampere", "Jetty", "Breaker"]},
        {"Mix": ["Ampere", "Breaker"]},
        {"Blend": ["Ampere", "Breaker"]},
    ]
    driver.trigger_action("Delete")
    assert read_stored_playlists(driver) == {}
    assert driver.window.location == "Tracks"
    for expected in reversed(snapshots):
        driver.trigger_action("Undo")
        assert read_stored_playlists(driver) == expected
    assert driver.read_column() == snapshots[0]["Mix"]


@pytest.mark.usefixtures("playlist")
def test_rejection_is_stored_as_playlist_feedback(driver):
    panel = driver.window.continuation
    first_title = driver.read_recommendations(panel)[0]
    driver.click_row_button(panel, 0, "Not for this playlist")
    assert first_title not in driver.read_recommendations(panel)
    (feedback_entry,) = driver.engine.feedback.list_entries()
    assert (feedback_entry.kind, feedback_entry.playlist_id) == (
        FeedbackKind.NOT_FOR_PLAYLIST,
        panel.playlist.id,
    )
    driver.click_button("Undo")
    assert first_title in driver.read_recommendations(panel)


@pytest.mark.usefixtures("playlist")
def test_preview_records_no_play(driver):
    recommendation = driver.window.continuation.list_view.recommendations[0]
    previewed_tracks = []
    driver.context.playback.changed.connect(
        lambda: previewed_tracks.append(driver.state.preview_track)
    )
    driver.click_row_button(driver.window.continuation, 0, "Listen")
    driver.wait_until(lambda: recommendation.track in previewed_tracks)
    driver.restart_window()
    assert driver.engine.history.count_plays() == 0


@pytest.mark.usefixtures("playlist")
def test_preview_disables_seeking_and_resumes_playback_when_stopped(driver):
    driver.play_track("Salt")
    long_track = next(
        track for track in driver.engine.tracks.get_all_tracks() if track.tags.title == "Undertow"
    )
    bar = driver.window.now_playing
    driver.context.playback.send_command(lambda player: player.seek_to(10))
    driver.context.playback.send_command(lambda player: player.preview_track(long_track))
    driver.wait_until(lambda: bar.title_label.text() == "Undertow")
    assert (bar.position_slider.value(), bar.position_slider.isEnabled()) == (0, False)
    driver.trigger_action("Stop the preview")
    driver.wait_until(lambda: driver.state.status == "playing")
    assert (bar.title_label.text(), bar.position_slider.value() >= 10) == ("Salt", True)


@pytest.mark.parametrize(("amount", "unit"), [(9, "tracks"), (1, "minutes")])
@pytest.mark.usefixtures("playlist")
def test_fill_extends_playlist_to_requested_length(driver, amount, unit):
    driver.click_button("Fill…")
    driver.qtbot.keyClicks(driver.wait_for_dialog().findChild(QSpinBox), str(amount))
    driver.wait_for_dialog().findChild(QComboBox).setCurrentText(unit)
    driver.accept_dialog()
    titles = read_stored_playlists(driver)["Mix"]
    assert len(set(titles)) == len(titles)
    total_seconds = sum(
        40 if title in ("Low Tide", "Salt", "Undertow") else 0.6 for title in titles
    )
    assert len(titles) == 9 if unit == "tracks" else 40 < total_seconds < 100


def test_dropped_playlist_file_becomes_draft_with_missing_entries(
    driver, music_directory, tmp_path
):
    path = tmp_path / "Road.m3u"
    panel = driver.window.continuation
    path.write_text(f"{music_directory}/Ores/Tin.flac\n/gone/Lost.mp3\n")
    driver.drop_paths(panel, [path])
    first_title = driver.wait_until(lambda: driver.read_recommendations(panel))[0]
    assert driver.read_column() == ["Tin", "/gone/Lost.mp3"]
    assert "1 missing" in driver.page.subtitle.text()
    driver.click_row_button(panel, 0, "Not for this playlist")
    assert first_title not in driver.read_recommendations(panel)
    assert read_stored_playlists(driver) == {}
    driver.restart_window()
    assert driver.wait_until(lambda: driver.window.continuation.playlist).name == "Road"


def test_saved_draft_keeps_rejections(driver):
    driver.select_rows("Tin")
    driver.trigger_action("Continue from these tracks")
    first_title = driver.read_recommendations(driver.window.continuation)[0]
    driver.click_row_button(driver.window.continuation, 0, "Not for this playlist")
    driver.trigger_action("Save…")
    driver.accept_dialog("Ore")
    assert read_stored_playlists(driver) == {"Ore": ["Tin"]}
    assert first_title not in driver.read_recommendations(driver.window.continuation)


def test_continuing_the_queue_creates_a_draft(driver):
    driver.play_track("Salt")
    driver.click_button("Continue the queue")
    assert driver.read_column() == ["Salt"]
    assert "Salt" not in driver.wait_until(
        lambda: driver.read_recommendations(driver.window.continuation)
    )


@pytest.mark.usefixtures("playlist")
def test_export_asks_before_overwriting(driver, tmp_path):
    path = tmp_path / "Vol. 2.m3u8"
    path.write_text("mine")
    driver.trigger_action("Export…")
    driver.accept_dialog(tmp_path / "Vol. 2")
    driver.wait_until_idle()
    assert path.read_text() == "mine"
    driver.accept_dialog()
    driver.wait_until(lambda: "Ampere" in path.read_text())


@pytest.mark.usefixtures("playlist")
def test_export_suggests_a_portable_file_name(driver, isolated_home):
    driver.trigger_action("Rename…")
    driver.accept_dialog("Up/Down: Why?")
    driver.wait_until(lambda: driver.page.title.text() == "Up/Down: Why?")
    driver.trigger_action("Export…")
    driver.accept_dialog()
    driver.wait_until((isolated_home / "Up-Down- Why-.m3u8").exists)


@pytest.mark.usefixtures("playlist")
def test_export_writes_relative_paths(driver, music_directory):
    path = music_directory.parent / "Relative.m3u8"
    driver.trigger_action("Export with relative paths…")
    driver.accept_dialog(path)
    driver.wait_until(path.exists)
    assert f"{music_directory.name}/Wires/Ampere.flac" in path.read_text().splitlines()


@pytest.mark.usefixtures("playlist")
def test_copy_to_directory_copies_every_track(driver, tmp_path):
    driver.trigger_action("Copy to folder…")
    driver.accept_dialog(tmp_path)
    driver.wait_for_notification("3 tracks and the playlist")
    assert len(list(tmp_path.rglob("*.flac"))) == 3


@pytest.mark.parametrize(
    ("indices", "before_index", "expected"),
    [
        ([0], 3, "bcad"),
        ([1, 3], 0, "bdac"),
        ([0, 3], 2, "badc"),
        ([1], 4, "acdb"),
        ([1], 2, "abcd"),
    ],
)
def test_move_items_reorders_before_index(indices, before_index, expected):
    assert "".join(move_items("abcd", indices, before_index)) == expected


@pytest.mark.usefixtures("playlist")
def test_settings_show_playlist_name_of_rejection(driver):
    rejected_title = driver.read_recommendations(driver.window.continuation)[0]
    driver.click_row_button(driver.window.continuation, 0, "Not for this playlist")
    dialog = driver.open_settings()
    dialog.section_list.setCurrentRow(2)
    list_widget = dialog.section_stack.currentWidget().findChild(QListWidget)

    item_text = driver.wait_until(lambda: list_widget.item(0)).text()
    assert item_text.startswith("Not for “Mix”: ")
    assert item_text.endswith(rejected_title)
