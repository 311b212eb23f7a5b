import subprocess
import sys
import time

from tests.support.window import TIMEOUT_MS

QUIT_WHEN_DARK_SCRIPT = """
from PySide6.QtCore import QTimer
from ui.desktop import app
from ui.desktop.widgets import theme

class ScriptedLifecycle(app.WindowLifecycle):
    def __init__(self, window, music_directories):
        super().__init__(window, music_directories)
        is_dark = lambda: theme.get_color("page").name() == theme.DARK.page
        QTimer(self, interval=20, timeout=lambda: is_dark() and window.request_quit()).start()

app.WindowLifecycle = ScriptedLifecycle
app.run([])
"""


def test_start_without_a_portal_prints_no_warning(session_bus, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    script = QUIT_WHEN_DARK_SCRIPT.replace("is_dark() and ", "")
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"portal" not in process.stderr


def test_theme_follows_desktop_dark_mode(session_bus, tmp_path, monkeypatch):
    from jeepney import HeaderFields, MessageType, message_bus, new_error, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    (tmp_path / "dbus-1/services").mkdir(parents=True)
    (tmp_path / "dbus-1/services/org.freedesktop.portal.Desktop.service").touch()
    monkeypatch.setenv("XDG_DATA_DIRS", str(tmp_path))
    dark_settings = {"org.freedesktop.appearance": {"color-scheme": ("u", 1)}}
    replies = {"ReadAll": ("a{sa{sv}}", (dark_settings,)), "Read": ("v", (("v", ("u", 1)),))}
    with open_dbus_connection(session_bus) as portal:
        portal.send_and_get_reply(message_bus.RequestName("org.freedesktop.portal.Desktop"))
        process = subprocess.Popen([sys.executable, "-c", QUIT_WHEN_DARK_SCRIPT])
        try:
            deadline = time.monotonic() + 2 * TIMEOUT_MS / 1000
            while time.monotonic() < deadline:
                try:
                    call = portal.receive(timeout=0.1)
                except TimeoutError:
                    if process.poll() is None:
                        continue
                    break
                if call.header.message_type is MessageType.method_call:
                    reply = replies.get(call.header.fields[HeaderFields.member])
                    error_reply = new_error(call, "org.freedesktop.DBus.Error.UnknownMethod")
                    portal.send(new_method_return(call, *reply) if reply else error_reply)
        finally:
            process.kill()
    assert process.wait() == 0


def test_tray_menu_controls_hidden_window(driver, qtbot):
    def trigger_tray_action(text):
        (action,) = (item for item in window.tray.contextMenu().actions() if item.text() == text)
        action.trigger()

    window = driver.window
    driver.play_track("Salt")
    window.hide()
    assert "Salt" in window.tray.toolTip()
    trigger_tray_action("Pause")
    driver.wait_until(lambda: driver.state.status == "paused")
    trigger_tray_action("Show Segue")
    assert window.isVisible()
    with qtbot.waitSignal(window.finished):
        trigger_tray_action("Quit")
