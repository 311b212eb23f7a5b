from filelock import FileLock
from PySide6.QtCore import QPoint, Qt

from tests.support.audio import write_audio
from tests.support.library import record_plays
from ui.desktop.widgets.theme import get_color


def test_search_ignores_case_and_accents(driver, qtbot):
    driver.trigger_action("Search")
    qtbot.keyClicks(driver.page.search_field, "CAFE fenetre")
    assert driver.read_column() == ["Fenêtre"]
    qtbot.keyClicks(driver.page.search_field, "x")
    assert driver.read_column() == []
    assert "No tracks match" in driver.page.empty_state.text


def test_header_click_sorts_and_second_click_reverses(driver):
    driver.select_rows("Keel")
    driver.page.table.horizontalHeader().sectionClicked.emit(0)
    assert driver.read_column()[:6] == ["Ampere", "Breaker", "Coil", "Diode", "Earth", "Écume"]
    driver.page.table.horizontalHeader().sectionClicked.emit(0)
    titles = driver.read_column()
    assert titles[0] == "Wolfram"
    assert driver.page.table.get_selected_rows() == [titles.index("Keel")]


def test_interest_column_shows_levels_and_sorts(driver):
    salt_id = driver.get_track_id("Salt")
    end_time = record_plays(driver.engine, [salt_id, salt_id], played_seconds=40)
    record_plays(driver.engine, [driver.get_track_id("Low Tide")], end_time, played_seconds=10)
    driver.wait_until_idle()
    column = driver.get_column_index("Interest")
    driver.page.table.horizontalHeader().sectionClicked.emit(column)
    assert driver.read_column()[:2] == ["Salt", "Low Tide"]
    model = driver.page.table.track_model
    assert [model.get_cell(model.index(row, column)).level for row in range(3)] == [1, 0.25, None]
    assert driver.read_column("Interest")[0] == "2×"


def test_album_opens_and_plays_in_order(driver):
    driver.trigger_action("Albums")
    grid = driver.page.grid
    names = driver.wait_until(lambda: [group.name for group in grid.tiles])
    assert names == ["Été", "Harbour", "Kites", "Ores", "Wires"]
    tile_rect = grid.visualRect(grid.model().index(1))
    driver.wait_until(
        lambda: grid.viewport().grab().toImage().pixelColor(tile_rect.center()) == "#0000ff"
    )
    driver.click_tile("Harbour")
    assert driver.read_column() == ["Low Tide", "Salt", "Undertow"]
    driver.click_button("Play", driver.page)
    driver.wait_until(lambda: driver.current_title == "Low Tide")
    assert [entry.track.tags.title for entry in driver.state.upcoming[:2]] == ["Salt", "Undertow"]
    driver.click_button("Back")
    assert driver.page.grid is grid


def test_artist_opens_from_keyboard(driver, qtbot):
    driver.trigger_action("Artists")
    qtbot.keyClicks(driver.page.search_field, "voss")
    driver.wait_until_idle()
    driver.page.grid.setCurrentIndex(driver.page.grid.model().index(0))
    qtbot.keyClick(driver.page.grid, Qt.Key.Key_Return)
    assert driver.read_column("Artist") == ["Mira Voss"] * 5


def test_change_from_another_connection_is_shown(driver, engine, music_directory):
    engine.scanner.remove_directory(music_directory)
    driver.wait_until(lambda: "No tracks yet" in driver.page.empty_state.text)


def test_missing_tracks_can_be_hidden(open_window, tmp_path):
    paths = [write_audio(tmp_path / f"{title}.flac", title=title) for title in ("Gone", "Here")]
    driver = open_window(tmp_path)
    driver.wait_until(lambda: len(driver.page.table.track_model.track_ids) == 2)
    driver.trigger_action("Hide tracks whose files are gone")
    driver.wait_for_notification("Every track has its file.")
    paths[0].unlink()
    driver.trigger_action("Rescan the library")
    assert driver.read_column() == ["Gone", "Here"]
    driver.trigger_action("Hide tracks whose files are gone")
    driver.wait_until_idle()
    assert driver.read_column() == ["Here"]


def test_selection_and_interest_are_painted_in_their_rows(driver):
    driver.window.resize(1280, 720)
    record_plays(driver.engine, [driver.get_track_id("Salt")])
    driver.select_rows("Undertow")
    titles = driver.read_column()
    table = driver.page.table
    image = table.viewport().grab().toImage()

    def find_rows_with_color(color_name, column, inset):
        rects = (
            table.visualRect(table.track_model.index(row, column)) for row in range(len(titles))
        )
        points = (QPoint(rect.left() + inset, rect.center().y()) for rect in rects)
        return [
            title
            for title, point in zip(titles, points, strict=True)
            if image.valid(point) and image.pixelColor(point) == get_color(color_name)
        ]

    assert find_rows_with_color("selected", 0, 2) == ["Undertow"]
    assert find_rows_with_color("accent", driver.get_column_index("Interest"), 12) == ["Salt"]


def test_cancelled_scan_reports_that_directory_is_still_watched(driver, engine, tmp_path):
    directory = write_audio(tmp_path / "more" / "New.flac").parent
    stages = []
    driver.context.job_runner.progressed.connect(lambda stage, *counts: stages.append(stage))
    with FileLock(engine.paths.data_directory / "scan.lock"):
        driver.drop_paths(driver.window, [directory])
        driver.wait_until(lambda: "Waiting for another scan" in stages)
        driver.click_button("Cancel", driver.window.job_progress)

        driver.wait_for_notification("in the background")
