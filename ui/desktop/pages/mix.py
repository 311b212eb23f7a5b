"""The page of one mix or path: its tracks with their reasons, and why it is short if it is."""

from PySide6.QtWidgets import QMenu

from engine.formatting import format_count
from engine.playlists.playlist import Playlist
from engine.recommend.types import Mix, MixKind
from ui.desktop.actions.exports import ExportActions
from ui.desktop.pages.cover_grid import describe_mix_kind
from ui.desktop.pages.page import TablePage, create_back_button, create_radio_button
from ui.desktop.pages.tile_actions import TileActions
from ui.desktop.services.navigator import MixLocation, Navigator
from ui.desktop.services.playback import PlaybackService
from ui.desktop.services.track_cache import TrackCache
from ui.desktop.tracks.columns import ARTIST, DURATION, ROW_NUMBER, create_playing_title_column
from ui.desktop.tracks.mix_actions import MixActions
from ui.desktop.tracks.model import Cell, Column
from ui.desktop.tracks.track_actions import TrackActions
from ui.desktop.widgets.empty_state import EmptyState
from ui.desktop.widgets.factories import create_button, create_label, create_tool_button
from ui.desktop.widgets.layout import STRETCH, create_column, wrap_layout
from ui.desktop.widgets.text import format_total_duration, join_with_dots

_REASON = Column("Why", lambda row: Cell(row.payload.reason), stretch=6, hide_order=3)


class MixPage(TablePage):
    def __init__(
        self,
        *,
        track_cache: TrackCache,
        playback: PlaybackService,
        navigator: Navigator,
        track_actions: TrackActions,
        tile_actions: TileActions,
        mix_actions: MixActions,
        export_actions: ExportActions,
    ) -> None:
        super().__init__(
            "Mix",
            [ROW_NUMBER, create_playing_title_column(playback), ARTIST, _REASON, DURATION],
            track_cache=track_cache,
            playback=playback,
            track_actions=track_actions,
        )
        self._tile_actions = tile_actions
        self._export_actions = export_actions
        self.location = MixLocation(Mix("", MixKind.CUSTOM, []))

        self.message_label = create_label(style="hint", wrap=True)
        self.empty_state = EmptyState(self.table)
        self._play_button = self.create_play_button()
        self._radio_button = create_radio_button(lambda: tile_actions.start_radio(self.mix))
        self._save_button = create_button("Save mix…", lambda: mix_actions.ask_save(self.location))
        self._save_button.setToolTip("Keep it on Home, with new tracks each day")
        self._refresh_button = create_tool_button(
            "Other picks for this mix",
            "refresh-line",
            lambda: mix_actions.refresh_mix(self.location),
        )
        self._menu = QMenu(self)
        self._menu.aboutToShow.connect(self._populate_menu)
        toolbar = (
            self._play_button,
            self._radio_button,
            self._save_button,
            self._refresh_button,
            create_tool_button("More", "more-2-fill", self._menu),
            STRETCH,
        )
        body = wrap_layout(create_column(self.message_label, self.table))
        body.setFocusProxy(self.table)
        self.build_layout(body, leading=[create_back_button(navigator.go_back)], toolbar=toolbar)

        self.table.row_activated.connect(self.play_from_row)

    @property
    def mix(self) -> Mix:
        return self.location.mix

    def show_mix(self, location: MixLocation) -> None:
        self.location = location
        mix = location.mix
        tracks = [recommendation.track for recommendation in mix.recommendations]
        duration = format_total_duration(sum(track.tags.duration or 0 for track in tracks))
        self.title.setText(mix.name)
        self.subtitle.setText(
            join_with_dots(
                describe_mix_kind(mix), format_count(len(tracks), "track"), tracks and duration
            )
        )
        self.table.set_rows(mix.track_ids, mix.recommendations)
        self.table.scrollToTop()
        self.message_label.setText(mix.message)
        self.message_label.setVisible(bool(tracks and mix.message))
        for button in (self._play_button, self._radio_button):
            button.setEnabled(bool(tracks))
        self._save_button.setVisible(mix.kind is not MixKind.SAVED and not mix.request.is_empty)
        self._refresh_button.setVisible(bool(location.length and tracks))
        if tracks:
            self.empty_state.hide()
        else:
            self.empty_state.show_message("Nothing in this mix", mix.message)

    def _populate_menu(self) -> None:
        mix = self.mix
        self._tile_actions.populate_menu(self._menu, mix, mix.track_ids)
        if mix.track_ids:
            playlist = Playlist(mix.name, list(mix.track_ids))
            self._menu.addAction("Export…", lambda: self._export_actions.export_playlist(playlist))
            self._menu.addAction(
                "Copy to folder…", lambda: self._export_actions.copy_to_directory(playlist)
            )
