"""The first-run page: choose a music directory and, optionally, a history export and a player."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QLayout, QWidget

from engine.engine import Engine
from engine.parsing.uris import display_path
from ui.desktop.actions.imports import ImportActions
from ui.desktop.actions.player_menu import PlayerMenu
from ui.desktop.pages.page import Page
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.widgets.factories import create_button, create_label
from ui.desktop.widgets.icons import load_app_icon
from ui.desktop.widgets.layout import STRETCH, create_column, create_row, wrap_layout
from ui.desktop.widgets.prompts import get_music_directory
from ui.desktop.widgets.text import escape_menu_text


def _create_header() -> QLayout:
    logo = QLabel()
    logo.setPixmap(load_app_icon().pixmap(56))
    tagline = "It learns from what you play and skip. Your history stays on this computer."
    titles = create_column(
        create_label("Welcome to Segue", "title"), create_label(tagline, "dim"), spacing=0
    )
    return create_row(logo, titles, STRETCH, spacing=14)


def _create_step_card(heading: str, description: str, *buttons: QWidget) -> QWidget:
    layout = create_column(
        create_label(heading, "strong"),
        create_label(description, "dim", wrap=True),
        create_row(*buttons, STRETCH, margins=(0, 6, 0, 0)),
        spacing=2,
        margins=(16, 12),
    )
    return wrap_layout(layout, "card")


class WelcomePage(Page):
    def __init__(
        self,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        playback: PlaybackService,
        import_actions: ImportActions,
    ) -> None:
        super().__init__("Welcome")
        default_directory = get_music_directory()
        has_default_directory = default_directory.is_dir()
        self.default_directory_button = create_button(
            escape_menu_text(f"Use {display_path(default_directory)}"),
            lambda: import_actions.scan_directories([default_directory]),
            "primary",
        )
        choose_button = create_button(
            "Choose a folder…",
            import_actions.choose_music_directory,
            "" if has_default_directory else "primary",
        )
        steps = create_column(
            _create_header(),
            _create_step_card(
                "Your music",
                "You can play it while the scan runs. Segue never changes your files.",
                self.default_directory_button,
                choose_button,
            ),
            _create_step_card(
                "Your history (optional)",
                "From Spotify, Last.fm, ListenBrainz, iTunes, Rhythmbox, Strawberry or Rockbox.",
                create_button("Import…", import_actions.choose_import_files),
            ),
            _create_step_card(
                "Your player (optional)",
                "Segue has its own, or can follow and queue in the one you already use.",
                create_button("Choose a player", PlayerMenu(engine, task_runner, playback, self)),
            ),
            spacing=12,
        )
        content = wrap_layout(steps)
        content.setMaximumWidth(580)
        self.default_directory_button.setVisible(has_default_directory)
        centered_row = create_row(content)
        centered_row.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        self.setLayout(create_column(STRETCH, centered_row, STRETCH, margins=(24,)))
