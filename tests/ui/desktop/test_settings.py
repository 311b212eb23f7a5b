from PySide6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QSpinBox,
)

from engine.recommend.settings import ExclusionSettings
from player_ext.builtin.crossfade import CrossfadeSettings
from ui.desktop.widgets import theme


def test_compact_mode_keeps_panels_and_persists(driver):
    width = driver.window.width()
    driver.trigger_action("Compact mode")
    driver.restart_window()
    window = driver.window
    assert window.width() < 450
    assert window.next_up.isVisible() and not window.pages.isVisible()
    driver.trigger_action("Albums")
    assert window.pages.isVisible() and window.width() >= min(width, 790)


def test_settings_apply_immediately(driver, qtbot):
    dialog = driver.open_settings()
    genres_field = next(
        field for field in dialog.findChildren(QLineEdit) if field.accessibleName() == "Genres"
    )
    qtbot.keyClicks(genres_field, "Jazz; Folk")
    genres_field.editingFinished.emit()
    next(box for box in dialog.findChildren(QCheckBox) if "Analyse" in box.text()).click()
    light_color = theme.get_color("page")
    dialog.findChild(QComboBox).setCurrentText("Dark")
    assert theme.get_color("page").lightness() < 50 < light_color.lightness()
    driver.wait_until_idle()
    assert driver.engine.settings.get_section(ExclusionSettings).genres == ("Jazz", "Folk")
    assert driver.engine.audio.is_enabled
    assert {item.track.tags.genre for item in driver.window.next_up.list_view.recommendations} == {
        "Rock"
    }


def test_the_crossfade_is_off_until_it_is_set(driver):
    spin_boxes = driver.open_settings().findChildren(QSpinBox)
    spin_box = next(box for box in spin_boxes if "Crossfade" in box.accessibleName())
    assert spin_box.text() == "Off"
    spin_box.setValue(99)
    driver.wait_until_idle()
    assert driver.engine.settings.get_section(CrossfadeSettings).seconds == 12


def test_feedback_can_be_removed_in_settings(driver):
    driver.select_rows("Tin")
    driver.trigger_action("Never this artist")
    dialog = driver.open_settings()
    dialog.section_list.setCurrentRow(2)
    list_widget = dialog.section_stack.currentWidget().findChild(QAbstractItemView)
    assert driver.wait_until(lambda: list_widget.item(0)).text() == "Never this artist: Zinc Choir"
    list_widget.setCurrentRow(0)
    driver.click_button("Take back", dialog)
    driver.wait_until(lambda: not list_widget.count())
    assert driver.engine.feedback.list_entries() == []
