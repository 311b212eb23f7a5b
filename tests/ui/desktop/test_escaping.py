import html

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextDocumentFragment
from PySide6.QtWidgets import (
    QLabel,
)

from tests.support.audio import write_audio
from ui.desktop.widgets.text import escape_menu_text

MARKUP = "<b>R&B</b> <img src=x>"


def test_markup_in_tags_is_shown_as_plain_text(open_window, tmp_path):
    write_audio(tmp_path / "a.flac", 30, title=MARKUP, artist=MARKUP, album=MARKUP)
    driver = open_window(tmp_path)
    driver.wait_until(lambda: driver.page.table.track_model.track_ids)
    driver.play_track(MARKUP)
    driver.wait_for_device_warning()
    cell_tooltip = driver.page.table.track_model.index(0, 0).data(Qt.ItemDataRole.ToolTipRole)
    driver.trigger_action("Continue from these tracks")
    driver.trigger_action("Not now")
    driver.wait_until(lambda: MARKUP in driver.window.toast.message_label.text())
    labels = [label for label in driver.window.findChildren(QLabel) if MARKUP in label.text()]
    assert len(labels) >= 5
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    for tooltip in (cell_tooltip, *filter(None, (label.toolTip() for label in labels))):
        assert MARKUP in QTextDocumentFragment.fromHtml(tooltip).toPlainText()
    assert "<" not in html.unescape(driver.window.tray.toolTip())
    assert escape_menu_text("R&B\tmix") == "R&&B mix"
