"""Journeys through the pages of the library, and the layout of its tables and panels."""

import subprocess
import sys

import pytest
from PySide6.QtCore import QPoint

from engine.library.track import Tags
from engine.recommend.types import FeedbackKind, Recommendation
from tests.support.audio import write_audio
from tests.support.library import add_tracks, record_plays
from tests.support.window import LEFT_BUTTON
from ui.desktop.panels.recommendation_list import divide_title_line
from ui.desktop.widgets.icons import read_icon_font
from ui.desktop.widgets.paint import measure_text, split_first_line

HARBOUR_TITLES = ["Low Tide", "Salt", "Undertow"]


def test_window_opens_on_home_with_recent_albums(open_window, engine, music_directory):
    engine.scanner.scan_directories([music_directory])
    ids = {track.tags.title: track.id for track in engine.tracks.get_all_tracks()}
    record_plays(engine, [ids["Tin"], ids["Salt"], ids["Rust"], ids["Keel"]])
    add_tracks(engine, [Tags("Bud", "Elm", "Newest")])
    driver = open_window()

    assert driver.window.location == "Home"
    assert driver.read_tiles("Recently played") == ["Kites", "Ores", "Harbour"]
    assert driver.read_tiles("Recently added")[0] == "Newest"
    driver.click_tile("Harbour", "Recently played", button_index=1)
    driver.wait_until(lambda: driver.current_title == "Low Tide")


def test_album_page_has_track_numbers_and_other_pages_do_not(driver):
    discs = [
        Tags("Coda", "Elm", "Box", disc=2, number=1),
        Tags("Air", "Elm", "Box", disc=1, number=7),
    ]
    add_tracks(driver.engine, discs)
    driver.trigger_action("Albums")
    driver.click_tile("Box")
    assert driver.read_column("#") == ["7", "2.1"]
    assert {"#", "Album"} & driver.get_visible_columns().keys() == {"#"}
    driver.trigger_action("Recently added")
    driver.click_button("Tracks", driver.page)
    assert driver.read_column()[:2] == ["Air", "Coda"]
    assert {"#", "Album"} & driver.get_visible_columns().keys() == {"Album"}


def test_artist_page_has_albums_by_year_and_related_artists(driver):
    add_tracks(driver.engine, [Tags("Spark", "Mira Voss", "Zero", genre="Jazz", year=1980)])
    driver.trigger_action("Artists")
    driver.click_tile("Mira Voss")
    assert driver.read_tiles("Albums") == ["Zero", "Wires"]
    assert driver.read_tiles("Related artists")[0] == "Café Brume"
    driver.click_tile("Café Brume", "Related artists")
    assert driver.read_tiles("Albums") == ["Été"]
    driver.click_button("Back")
    assert driver.page.title.text() == "Mira Voss"
    driver.trigger_action("Back")
    assert driver.window.location == "Artists"


def test_go_to_album_and_artist_from_a_selected_and_the_playing_track(driver, qtbot):
    driver.play_track("Salt")
    driver.select_rows("Keel")
    driver.trigger_action("Go to album")
    driver.wait_until(lambda: driver.page.title.text() == "Kites")
    qtbot.mouseClick(driver.window.now_playing.subtitle_label, LEFT_BUTTON)
    driver.wait_until(lambda: driver.page.title.text() == "Glass Otters")
    qtbot.mouseClick(driver.window.now_playing.title_label, LEFT_BUTTON)
    assert driver.read_column() == HARBOUR_TITLES
    assert driver.page.title.text() == "Harbour"


def test_go_to_album_reports_a_track_without_one(open_window, tmp_path):
    driver = open_window(write_audio(tmp_path / "loose" / "a.flac", title="Loose").parent)
    driver.wait_until(lambda: driver.page.table.track_model.track_ids)
    driver.select_rows("Loose")
    driver.trigger_action("Go to album")
    driver.wait_for_notification("has no album")


def test_genres_decades_and_folders_lead_to_their_tracks(driver, qtbot):
    add_tracks(driver.engine, [Tags("Riff", "Elm", "Late Set", genre="Hard Bop")])
    driver.trigger_action("Genres")
    assert driver.read_tiles("Decades") == ["1950s", "1970s", "1990s", "2010s"]
    driver.click_tile("Jazz", "Genres")
    assert driver.read_tiles("Albums") == ["Été", "Late Set", "Wires"]
    assert driver.read_tiles("Subgenres")
    driver.trigger_action("Genres")
    qtbot.keyClicks(driver.page.search_field, "199")
    assert driver.read_tiles("Genres") == []
    driver.click_tile("1990s", "Decades")
    assert set(driver.read_column("Album")) == {"Harbour", "Wires"}


def test_folder_without_subfolders_opens_on_its_tracks(driver):
    driver.trigger_action("Folders")
    assert driver.read_tiles() == ["Été", "Harbour", "Kites", "Ores", "Wires"]
    driver.click_tile("Harbour")
    assert driver.read_column() == HARBOUR_TITLES
    assert driver.page.table.isVisible()


def test_optional_columns_sort_and_persist(driver, qtbot):
    driver.window.resize(1280, 720)
    assert not {"Genre", "Year", "Rating"} & driver.get_visible_columns().keys()
    header = driver.page.table.horizontalHeader()
    driver.open_context_menu(header, QPoint(5, 5))["Year"].trigger()
    driver.trigger_action("Genre")
    header.sectionClicked.emit(driver.get_column_index("Year"))
    assert list(dict.fromkeys(driver.read_column("Year"))) == [
        "1959",
        "1972",
        "1994",
        "1997",
        "2011",
    ]
    qtbot.keyClicks(driver.page.search_field, "1994")
    assert driver.read_column("Genre") == ["Folk"] * 3
    driver.restart_window()
    driver.window.resize(1280, 720)
    assert {"Genre", "Year", "Rating"} & driver.get_visible_columns().keys() == {"Genre", "Year"}


def test_small_window_keeps_room_for_the_names_in_a_playlist(driver):
    track_id = driver.get_track_id("Salt")
    driver.context.playlist_model.start_draft("Evening", [track_id])
    driver.window.resize(1280, 720)
    assert "Interest" not in driver.get_visible_columns()
    record_plays(driver.engine, [track_id])
    assert "Interest" in driver.get_visible_columns()
    driver.window.resize(900, 560)
    widths = driver.get_visible_columns()
    assert "Interest" not in widths
    assert min(widths[title] for title in ("Title", "Artist", "Album")) > measure_text(
        "Glass Otters"
    )


def test_long_title_leaves_room_for_the_artist_and_a_long_reason_wraps(driver):
    assert divide_title_line(240, "Ash") < 240 - measure_text("Ash")
    assert 100 < divide_title_line(240, "Ash and the Midnight Radio Orchestra") < 150
    view = driver.window.next_up.list_view
    track = view.recommendations[0].track
    reason = "You often play this after Undertow, on weekday evenings in the kitchen"
    heights = []
    for text in ("Jazz", reason):
        view.set_recommendations([Recommendation(track, 0, text)], user_initiated=True)
        heights.append(view.visualRect(view.model().index(0)).height())
    assert heights[1] > heights[0]
    first_line, rest = split_first_line(reason, 240)
    assert measure_text(first_line) <= 240
    assert f"{first_line} {rest}" == reason


def test_artist_menu_bans_the_artist_and_not_each_track(driver):
    driver.trigger_action("Artists")
    actions = driver.open_tile_menu("Mira Voss")
    assert "Never this track" not in actions
    actions["Never this artist"].trigger()
    driver.wait_for_notification("Never this artist: Mira Voss")
    entries = driver.engine.feedback.list_entries()
    assert [entry.kind for entry in entries] == [FeedbackKind.NEVER_ARTIST]


def test_menu_of_several_tracks_counts_what_it_would_ban(driver):
    driver.select_rows("Salt", "Keel")
    assert "Never these 2 tracks" in driver.open_context_menu(driver.page.table, QPoint(5, 5))


@pytest.mark.parametrize("content", ["{", '{"path": "/absent.ttf", "characters": {}}'])
def test_icon_cache_is_rebuilt_and_then_avoids_importing_qtawesome(qapp, tmp_path, content):
    cache_path = tmp_path / "icons.json"
    cache_path.write_text(content)
    assert "play-fill" in read_icon_font(cache_path).characters
    script = f"""import pathlib, sys
from ui.desktop.widgets.icons import read_icon_font
assert read_icon_font(pathlib.Path({str(cache_path)!r})).characters
assert "qtawesome" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)
