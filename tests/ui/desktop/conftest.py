import gc

import pytest

from tests.support.audio import write_audio
from tests.support.window import WindowDriver, make_png
from ui.desktop.widgets.theme import apply_theme

# (artist, album, genre, track duration in seconds): titles. The tracks of "Harbour" keep playing
# while a test runs. The others finish almost immediately.
ALBUMS = {
    ("Glass Otters", "Harbour", "Folk", 40): ("Low Tide", "Salt", "Undertow"),
    ("Café Brume", "Été", "Jazz", 0.6): ("Écume", "Fenêtre", "Givre", "Hiver", "Îlot"),
    ("Mira Voss", "Wires", "Jazz", 0.6): ("Ampere", "Breaker", "Coil", "Diode", "Earth"),
    ("North Pier", "Kites", "Folk", 0.6): ("Jetty", "Keel", "Mast", "Net", "Oar"),
    ("Zinc Choir", "Ores", "Rock", 0.6): ("Pyrite", "Quartz", "Rust", "Tin", "Vein", "Wolfram"),
}
YEARS = {"Harbour": 1994, "Été": 1959, "Wires": 1997, "Kites": 2011, "Ores": 1972}


@pytest.fixture(scope="session")
def music_directory(tmp_path_factory, qapp):
    directory = tmp_path_factory.mktemp("music")
    for (artist, album, genre, duration_seconds), titles in ALBUMS.items():
        for track_number, title in enumerate(titles, 1):
            tags = {"artist": artist, "album": album, "genre": genre, "track": track_number}
            cover = make_png("#0000ff") if album == "Harbour" else None
            path = directory / album / f"{title}.flac"
            write_audio(path, duration_seconds, title=title, cover=cover, year=YEARS[album], **tags)
    return directory


@pytest.fixture
def open_window(qtbot, engine):
    """A function that opens a window on the store's current contents and returns its driver."""
    engine.audio.set_enabled(False)
    apply_theme("System")
    drivers = []

    def create_driver(*music_directories):
        drivers.append(WindowDriver(qtbot, music_directories))
        return drivers[-1]

    yield create_driver
    for driver in drivers:
        driver.close()
    gc.collect()  # Otherwise a later test's worker thread could destroy these Qt objects.
    gc.enable()
    texts = [notification.text for driver in drivers for notification in driver.notifications]
    assert not [text for text in texts if "went wrong" in text]


@pytest.fixture
def driver(open_window, engine, music_directory):
    """The driver of a window on the Tracks page of `music_directory`, with recommendations."""
    engine.scanner.scan_directories([music_directory])
    driver = open_window()
    driver.window.navigate_to("Tracks")
    driver.wait_until(lambda: driver.window.next_up.list_view.recommendations)
    return driver
