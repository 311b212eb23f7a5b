"""End-to-end tests that start from an empty data directory."""

from engine.history.play import EndReason, SelectionSource
from player_ext.state import PlaybackStatus


def count_recommended_plays(engine):
    plays = engine.history.get_page(0, 100)
    return sum(play.chosen_by is SelectionSource.SEGUE for play in plays)


def test_first_run_to_exported_playlist_and_restart(open_window, music_directory, tmp_path):
    driver = open_window()
    assert driver.window.location == "Welcome"
    driver.click_button("Choose a folder…")
    driver.accept_dialog(music_directory)
    driver.wait_until(
        lambda: (
            driver.window.location == "Tracks" and driver.page.table.track_model.rowCount() == 24
        )
    )

    # There are recommendations without any history, and they depend on the playing track.
    initial_titles = driver.wait_until(lambda: driver.read_recommendations(driver.window.next_up))
    driver.play_track("Low Tide")
    driver.wait_until(
        lambda: (
            driver.read_recommendations(driver.window.next_up) != initial_titles
            and driver.state.upcoming
        )
    )
    assert all(item.reason for item in driver.window.next_up.list_view.recommendations)

    # Skip two tracks and finish one, then let auto-queue run.
    driver.play_track("Salt")
    driver.click_row("Undertow")
    driver.trigger_action("Never this artist")
    driver.wait_until_idle()
    driver.click_row("Écume", double_click=True)
    driver.wait_until(lambda: count_recommended_plays(driver.engine) >= 3)
    plays = driver.engine.history.get_page(0, 100)[::-1]
    assert [(play.track.tags.title, play.ended) for play in plays[:3]] == [
        ("Low Tide", EndReason.SKIPPED),
        ("Salt", EndReason.SKIPPED),
        ("Écume", EndReason.FINISHED),
    ]
    assert len({play.track.id for play in plays}) == len(plays)
    driver.play_track("Undertow")
    driver.trigger_action("Pause")

    driver.select_rows("Ampere", "Jetty")
    driver.trigger_action("Continue from these tracks")
    first_title = driver.wait_until(
        lambda: driver.read_recommendations(driver.window.continuation)
    )[0]
    driver.click_row_button(driver.window.continuation, 0, "Add to the playlist")
    other_titles = driver.read_recommendations(driver.window.continuation)
    driver.click_button("Add all")
    assert driver.read_column() == ["Ampere", "Jetty", first_title, *other_titles]
    driver.click_button("Save…")
    driver.accept_dialog("Evening")
    driver.wait_until(lambda: driver.page.title.text() == "Evening")
    driver.click_button("Export…")
    driver.accept_dialog(tmp_path / "evening")
    driver.wait_until((tmp_path / "evening.m3u8").exists)
    paths = [
        line for line in (tmp_path / "evening.m3u8").read_text().splitlines() if line[0] != "#"
    ]
    assert [path.rpartition("/")[2] for path in paths] == [
        f"{title}.flac" for title in driver.read_column()
    ]

    titles = driver.read_column()
    queued_ids = [entry.track.id for entry in driver.state.queue]
    driver.restart_window()
    driver.wait_until(lambda: driver.current_title == "Undertow")
    assert driver.state.status is PlaybackStatus.PAUSED
    assert [entry.track.id for entry in driver.state.queue][: len(queued_ids)] == queued_ids
    assert driver.wait_until(lambda: driver.window.continuation.playlist).name == "Evening"
    driver.window.navigate_to(driver.window.continuation.playlist.id)
    assert driver.read_column() == titles
    driver.window.navigate_to("History")
    assert driver.read_column()[-3:] == ["Écume", "Salt", "Low Tide"]


def test_welcome_page_offers_system_music_directory(open_window, isolated_home, music_directory):
    (isolated_home / "Music").symlink_to(music_directory)
    driver = open_window()
    driver.page.default_directory_button.click()
    driver.wait_until(
        lambda: (
            driver.window.location == "Tracks" and driver.page.table.track_model.rowCount() == 24
        )
    )
    driver.wait_until(lambda: driver.window.toast.action_button.text() == "Import history…")


def test_every_empty_view_shows_guidance(open_window):
    driver = open_window()
    for page_name in ("Tracks", "Albums", "Artists", "Queue", "History"):
        driver.window.navigate_to(page_name)
        assert all(driver.wait_until(lambda: driver.page.empty_state.text).split("\n"))
    driver.wait_until(lambda: "Add a folder" in driver.window.next_up.empty_state.text)
    assert "Open a playlist" in driver.window.continuation.empty_state.text
    driver.window.navigate_to("Insights")
    driver.wait_until(lambda: "Play some music" in driver.page.total_label.text())
