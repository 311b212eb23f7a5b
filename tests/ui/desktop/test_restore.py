from PySide6.QtWidgets import QPlainTextEdit

from tests.support.library import record_plays
from tests.support.window import TIMEOUT_MS
from ui.desktop.actions.restore import apply_backup


def test_restore_replaces_history_and_clears_queue_and_draft(driver, tmp_path):
    engine = driver.engine
    backup_path = tmp_path / "all.segue"
    record_plays(engine, [1, 2])
    engine.backups.write_backup(backup_path)
    record_plays(engine, [3, 4, 5])
    driver.play_track("Salt")
    driver.trigger_action("Continue the queue")
    driver.trigger_action("Restore a backup…")
    driver.accept_dialog(backup_path)
    with driver.qtbot.waitSignal(driver.window.finished, timeout=TIMEOUT_MS):
        driver.accept_dialog()
    assert driver.window.backup_to_restore == backup_path

    finish_restore = None

    def restore_before_window(context):
        nonlocal finish_restore
        finish_restore = apply_backup(
            backup_path,
            engine=context.engine,
            job_runner=context.job_runner,
            notifier=context.notifier,
            playlist_model=context.playlist_model,
            ui_settings=context.ui_settings,
        )

    driver.close_window()
    driver.open_window(before_window=restore_before_window)
    finish_restore(driver.window)

    report = driver.wait_for_dialog().findChild(QPlainTextEdit).toPlainText()
    assert "Restored 2 plays." in report
    assert str(next(engine.paths.data_directory.glob("replaced-*.db"))) in report
    assert (driver.state.queue, driver.context.playlist_model.playlists) == ((), {})


def test_invalid_backup_is_rejected_without_stopping_playback(driver, tmp_path):
    (tmp_path / "notes.segue").write_text("not a database " * 100)
    driver.play_track("Salt")
    driver.trigger_action("Restore a backup…")
    driver.accept_dialog(tmp_path / "notes.segue")
    driver.wait_for_notification("Segue backup")
    assert (driver.window.backup_to_restore, driver.current_title) == (None, "Salt")
