"""The settings dialog. Each change is saved and applied immediately."""

from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QLayout,
    QLineEdit,
    QListWidget,
    QStackedWidget,
    QWidget,
)

from engine.engine import Engine
from engine.recommend.settings import MixSettings, RecommendationSettings
from engine.settings import StoredStruct
from player_ext.builtin.crossfade import MAX_CROSSFADE_SECONDS, CrossfadeSettings
from player_ext.mpd.password import save_host, split_password
from player_ext.registry import PlayerInfo, list_players
from player_ext.settings import (
    MPD_PLAYER_ID,
    MPRIS_ID_PREFIX,
    PlayerSettings,
    set_recording_enabled,
)
from ui.desktop.actions.imports import ImportActions
from ui.desktop.actions.subsonic import SubsonicForm
from ui.desktop.dialogs.fields import FieldFactory, create_form
from ui.desktop.dialogs.mix_destinations import MixDestinationsForm
from ui.desktop.dialogs.settings_lists import (
    create_directory_list,
    create_feedback_list,
    create_import_list,
)
from ui.desktop.services.jobs import JobRunner
from ui.desktop.services.notifications import Notifier
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.playlist_model import PlaylistModel
from ui.desktop.services.revision_poller import RevisionPoller
from ui.desktop.services.store_writer import StoreWriter
from ui.desktop.services.task_runner import TaskRunner
from ui.desktop.widgets.factories import (
    create_button,
    create_checkbox,
    create_label,
    set_accessible_name,
)
from ui.desktop.widgets.layout import STRETCH, create_column, create_row, wrap_layout
from ui.desktop.widgets.theme import THEME_NAMES, apply_theme


class _SettingsSnapshot(NamedTuple):
    recommendation_settings: RecommendationSettings
    player_settings: PlayerSettings
    crossfade_settings: CrossfadeSettings
    players: list[PlayerInfo]
    audio_analysis_enabled: bool
    mix_settings: MixSettings


class SettingsDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        section_name: str,
        *,
        engine: Engine,
        task_runner: TaskRunner,
        revision_poller: RevisionPoller,
        store_writer: StoreWriter,
        notifier: Notifier,
        job_runner: JobRunner,
        playback: PlaybackService,
        playlist_model: PlaylistModel,
        ui_settings: QSettings,
        import_actions: ImportActions,
    ) -> None:
        super().__init__(parent)
        self._initial_section_name = section_name
        self._engine = engine
        self._task_runner = task_runner
        self._revision_poller = revision_poller
        self._store_writer = store_writer
        self._notifier = notifier
        self._job_runner = job_runner
        self._playback = playback
        self._playlist_model = playlist_model
        self._ui_settings = ui_settings
        self._import_actions = import_actions.with_parent(self)
        self._initial_mpd_address: tuple[str, int | None] | None = None
        self._has_mpd_password_changed = False

        self.setWindowTitle("Settings")
        self.resize(680, 500)
        self.section_list = set_accessible_name(QListWidget(), "Topics")
        self.section_list.setObjectName("sidebar")
        self.section_list.setFixedWidth(130)
        self.section_stack = QStackedWidget()
        self.section_list.currentRowChanged.connect(self.section_stack.setCurrentIndex)
        body = create_row(self.section_list, self.section_stack, spacing=18)
        button_row = create_row(STRETCH, create_button("Close", self.accept, "primary"))
        self.setLayout(create_column(body, button_row, margins=(14,)))

        task_runner.submit_task(self._read_settings, self._create_sections)
        self.finished.connect(self._reconnect_if_mpd_address_changed)

    def _read_settings(self) -> _SettingsSnapshot:
        engine = self._engine
        return _SettingsSnapshot(
            RecommendationSettings.from_settings(engine.settings),
            engine.settings.get_section(PlayerSettings),
            engine.settings.get_section(CrossfadeSettings),
            list_players(engine),
            engine.audio.is_enabled,
            engine.settings.get_section(MixSettings),
        )

    def _create_sections(self, snapshot: _SettingsSnapshot) -> None:
        sections = {
            "Library": self._create_library_section(snapshot.audio_analysis_enabled),
            "Picks": self._create_recommendation_section(snapshot.recommendation_settings),
            "Feedback": self._create_feedback_section(),
            "Imports": self._create_import_section(),
            "Mixes": self._create_mix_section(snapshot.mix_settings),
            "Players": self._create_player_section(
                snapshot.player_settings, snapshot.crossfade_settings, snapshot.players
            ),
            "Subsonic": create_column(SubsonicForm(self._engine, self._task_runner)),
            "Window": self._create_window_section(),
        }
        for name, layout in sections.items():
            self.section_list.addItem(name)
            self.section_stack.addWidget(wrap_layout(layout))
        self.section_list.setCurrentRow(list(sections).index(self._initial_section_name))

    def _create_mix_section(self, settings: MixSettings) -> QLayout:
        form = MixDestinationsForm(
            settings,
            engine=self._engine,
            task_runner=self._task_runner,
            store_writer=self._store_writer,
            notifier=self._notifier,
        )
        return create_column(form)

    def _create_field_factory(self, section: StoredStruct) -> FieldFactory:
        return FieldFactory(section, self._engine.settings, self._store_writer)

    def _create_library_section(self, audio_analysis_enabled: bool) -> QLayout:
        def save_audio_analysis(enabled: bool) -> None:
            self._store_writer.submit_write(lambda: self._engine.audio.set_enabled(enabled))

        directory_list = create_directory_list(
            engine=self._engine,
            task_runner=self._task_runner,
            revision_poller=self._revision_poller,
            notifier=self._notifier,
            job_runner=self._job_runner,
            import_actions=self._import_actions,
        )
        analysis_checkbox = create_checkbox(
            "Analyse how the music sounds", audio_analysis_enabled, save_audio_analysis
        )
        analysis_note = "This runs in the background, and helps with music you have not played."
        return create_column(
            create_label("Music folders", "strong"),
            directory_list,
            analysis_checkbox,
            create_label(analysis_note, "dim"),
            spacing=8,
        )

    def _create_recommendation_section(self, settings: RecommendationSettings) -> QLayout:
        exclusions = self._create_field_factory(settings.exclusions)
        cooldowns = self._create_field_factory(settings.cooldowns)
        return create_form(
            "Never pick",
            ("Folders", exclusions.create_line_edit("folders", "Sound effects; /music/Lessons")),
            ("Genres", exclusions.create_line_edit("genres", "Comedy; Children's")),
            ("Shorter than", exclusions.create_spin_box("shortest", 3600, " seconds")),
            ("Longer than", exclusions.create_spin_box("longest", 1440, " minutes", scale=60)),
            exclusions.create_checkbox("spoken", "Audiobooks and podcasts"),
            exclusions.create_checkbox("christmas", "Christmas music out of season"),
            "Auto-queue waits",
            ("For the same artist", cooldowns.create_spin_box("artist_tracks", 100, " tracks")),
            ("For the same song", cooldowns.create_spin_box("song_tracks", 5000, " tracks")),
            ("And, in a large library", cooldowns.create_spin_box("song_days", 365, " days")),
        )

    def _create_feedback_section(self) -> QLayout:
        feedback_list = create_feedback_list(
            engine=self._engine,
            task_runner=self._task_runner,
            revision_poller=self._revision_poller,
            store_writer=self._store_writer,
            playlist_model=self._playlist_model,
        )
        return create_column(create_label("What you have told Segue", "strong"), feedback_list)

    def _create_import_section(self) -> QLayout:
        import_list = create_import_list(
            self,
            engine=self._engine,
            task_runner=self._task_runner,
            revision_poller=self._revision_poller,
            store_writer=self._store_writer,
            import_actions=self._import_actions,
        )
        return create_column(create_label("Imports", "strong"), import_list)

    def _create_player_section(
        self, settings: PlayerSettings, crossfade: CrossfadeSettings, players: list[PlayerInfo]
    ) -> QLayout:
        def save_recording(player_id: str, enabled: bool) -> None:
            self._store_writer.submit_write(
                lambda: set_recording_enabled(self._engine.settings, player_id, enabled)
            )

        self._initial_mpd_address = (settings.mpd_host, settings.mpd_port)
        fields = self._create_field_factory(settings)
        checkboxes: list[QWidget] = [
            create_checkbox(player.name, player.is_recorded, partial(save_recording, player.id))
            for player in players
            if player.id.startswith(MPRIS_ID_PREFIX)
        ]
        host_field, password_row = self._create_mpd_fields(settings)
        no_players_text = "Other players appear here once they are running."
        crossfade_field = self._create_field_factory(crossfade).create_spin_box(
            "seconds", MAX_CROSSFADE_SECONDS, " seconds"
        )
        return create_form(
            "Segue's own player",
            ("Crossfade between albums", crossfade_field),
            "MPD",
            ("Host or socket", host_field),
            ("Port", fields.create_spin_box("mpd_port", 65535, "", zero_text="Automatic")),
            ("Password", password_row),
            "Players whose plays count",
            *(checkboxes or [create_label(no_players_text, "dim")]),
        )

    def _create_mpd_fields(self, settings: PlayerSettings) -> tuple[QLineEdit, QWidget]:
        """Return the host field and the password row. The password is stored by host."""
        host_field = QLineEdit(split_password(settings.mpd_host)[0], placeholderText="Automatic")
        password_field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        set_accessible_name(password_field, "MPD password")

        def show_saved_state(saved: PlayerSettings) -> None:
            password_field.setPlaceholderText("Saved" if saved.has_mpd_password else "None")
            forget_button.setEnabled(saved.has_mpd_password)

        def save_fields(password: str | None) -> None:
            host, inline_password = split_password(host_field.text().strip())
            host_field.setText(host)
            password = inline_password or password
            if password is not None:
                password_field.setText(password)
                self._has_mpd_password_changed = True
            self._store_writer.submit_write(
                lambda: save_host(self._engine, host, password), show_saved_state
            )

        forget_button = create_button("Forget", lambda: save_fields(""))
        for field in (host_field, password_field):
            field.editingFinished.connect(lambda: save_fields(password_field.text() or None))
        show_saved_state(settings)
        return host_field, wrap_layout(create_row(password_field, forget_button))

    def _create_window_section(self) -> QLayout:
        ui_settings = self._ui_settings

        def select_theme(theme_name: str) -> None:
            ui_settings.setValue("theme", theme_name)
            apply_theme(theme_name)

        theme_field = QComboBox()
        theme_field.addItems(THEME_NAMES)
        theme_field.setCurrentText(str(ui_settings.value("theme", "System")))
        theme_field.currentTextChanged.connect(select_theme)
        tray_checkbox = create_checkbox(
            "Stay in the tray when closed",
            bool(ui_settings.value("close_to_tray", False, bool)),
            partial(ui_settings.setValue, "close_to_tray"),
        )
        return create_form(("Theme", theme_field), tray_checkbox)

    def _reconnect_if_mpd_address_changed(self) -> None:
        def compare_address(settings: PlayerSettings) -> None:
            has_changed = (settings.mpd_host, settings.mpd_port) != self._initial_mpd_address
            has_changed |= self._has_mpd_password_changed
            if has_changed and self._playback.player_id == MPD_PLAYER_ID:
                self._playback.select_player(MPD_PLAYER_ID)

        # Submitted as a write, so that it is ordered after the dialog's pending changes.
        self._store_writer.submit_write(
            lambda: self._engine.settings.get_section(PlayerSettings), compare_address
        )
