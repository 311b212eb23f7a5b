"""The form that builds a mix request from seeds, a scope and a length."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QCompleter, QLineEdit, QSpinBox, QWidget
from shiboken6 import isValid

from engine.engine import Engine
from engine.library.types import Grouping, SearchQuery
from engine.parsing.uris import display_path
from engine.recommend.types import LOVE_STARS, Energy, MixRequest
from ui.desktop.dialogs.fields import create_form, split_values
from ui.desktop.dialogs.length import LengthField
from ui.desktop.services.navigator import MixLength
from ui.desktop.services.task_runner import Executor, TaskRunner
from ui.desktop.widgets.factories import (
    ElidedLabel,
    create_label,
    create_tool_button,
    set_accessible_name,
)
from ui.desktop.widgets.layout import create_row, wrap_layout
from ui.desktop.widgets.prompts import ask_directory, open_dialog

FIRST_YEAR = 1000
LAST_YEAR = 9999
_ENERGIES = {"Any": None, "Calm": Energy.CALM, "Energetic": Energy.ENERGETIC}
_MIN_RATINGS = {
    "Any": 0,
    **{f"{stars} stars or more": stars for stars in range(2, LOVE_STARS)},
    "Loved": LOVE_STARS,
}
# The values of `unplayed` and `forgotten`.
_FAMILIARITIES = {
    "Played or not": (False, False),
    "Never played": (True, False),
    "Forgotten favourites": (False, True),
}


class _Suggestions(NamedTuple):
    artists: list[str]
    genres: list[str]
    seed_description: str


class _ChoiceField[Value](QComboBox):
    """Offers the keys of `choices`. An `initial_value` that is not among them is ignored."""

    def __init__(self, choices: Mapping[str, Value], initial_value: Value) -> None:
        super().__init__()
        self._values = list(choices.values())
        self.addItems(list(choices))
        if initial_value in self._values:
            self.setCurrentIndex(self._values.index(initial_value))

    def get_value(self) -> Value:
        return self._values[self.currentIndex()]


class _YearField(QSpinBox):
    """Its minimum is shown as "Any", and a step from there goes to the current year."""

    def __init__(self, name: str, year: int | None) -> None:
        super().__init__(minimum=FIRST_YEAR, maximum=LAST_YEAR)
        self.setSpecialValueText("Any")
        self.setAccessibleName(name)
        self.setValue(year if year and year < LAST_YEAR else FIRST_YEAR)

    def get_year(self) -> int | None:
        return self.value() if self.value() > FIRST_YEAR else None

    def stepBy(self, steps: int) -> None:
        if self.get_year():
            super().stepBy(steps)
        else:
            self.setValue(date.today().year)


def _create_text_field(values: Sequence[str], placeholder: str) -> QLineEdit:
    return QLineEdit("; ".join(values), placeholderText=placeholder, clearButtonEnabled=True)


def _set_completions(field: QLineEdit, completions: list[str]) -> None:
    completer = QCompleter(completions, field)
    completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
    completer.setFilterMode(Qt.MatchFlag.MatchContains)
    field.setCompleter(completer)


class MixForm(QWidget):
    """The track and album seeds of `request` are shown but are not editable."""

    def __init__(
        self,
        engine: Engine,
        task_runner: TaskRunner,
        request: MixRequest,
        length: MixLength,
        playlist_names: Sequence[str],
    ) -> None:
        super().__init__()
        self._fixed_seeds = MixRequest(
            tracks=request.tracks, albums=request.albums, album_tracks=request.album_tracks
        )
        first_year, last_year = request.years or (None, None)
        playlists = {"No playlist": (), **{f"“{name}”": (name,) for name in playlist_names}}
        self._seed_label = ElidedLabel()
        self.artist_field = _create_text_field(request.artists, "Any artist")
        self.playlist_field = _ChoiceField[tuple[str, ...]](playlists, request.playlists)
        self.playlist_field.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.genre_field = _create_text_field(request.genres, "Any genre")
        self.first_year_field = _YearField("First year", first_year)
        self.last_year_field = _YearField("Last year", last_year)
        self.energy_field = _ChoiceField(_ENERGIES, request.energy)
        self.rating_field = _ChoiceField(_MIN_RATINGS, request.min_rating)
        self.familiarity_field = _ChoiceField(_FAMILIARITIES, (request.unplayed, request.forgotten))
        self.directory_field = set_accessible_name(
            _create_text_field(request.directories[:1], "Any folder"), "Folder"
        )
        self.error_label = create_label(style="error", wrap=True)
        self.length_field = LengthField(length)

        years_row = create_row(self.first_year_field, create_label("to"), self.last_year_field)
        years_row.setStretch(0, 1)
        years_row.setStretch(2, 1)
        browse_button = create_tool_button("Choose a folder", "folder-3-line", self._ask_directory)
        form = create_form(
            "Start from (brings related music too)",
            *([("Music", self._seed_label)] if self._fixed_seeds.has_seeds else []),
            ("Artist", self.artist_field),
            ("Playlist", self.playlist_field),
            "Keep to",
            ("Genre", self.genre_field),
            ("Years", wrap_layout(years_row)),
            ("Mood", self.energy_field),
            ("Rating", self.rating_field),
            ("History", self.familiarity_field),
            ("Folder", wrap_layout(create_row(self.directory_field, browse_button))),
            ("Length", self.length_field),
            self.error_label,
        )
        form.setContentsMargins(0, 0, 0, 0)
        self.setLayout(form)

        def read_suggestions(seeds: MixRequest = self._fixed_seeds) -> _Suggestions:
            artists = engine.search.find_groups(Grouping.ARTIST, SearchQuery())
            return _Suggestions(
                [artist.name for artist in artists],
                [genre.name for genre in engine.mixes.list_genres()],
                engine.mixes.describe_request(seeds),
            )

        task_runner.submit_task(
            read_suggestions, self._show_suggestions, executor=Executor.RECOMMENDATIONS
        )

    def show_error(self, message: str) -> None:
        self.error_label.setText(message)
        self.error_label.setVisible(bool(message))

    def open_dialog(
        self, parent: QWidget, on_accept: Callable[[MixRequest, MixLength], object]
    ) -> None:
        def accept_form() -> None:
            on_accept(self._read_request(), self.length_field.get_length())

        open_dialog(parent, "Build a mix", self, "Build", accept_form)

    def _read_request(self) -> MixRequest:
        first_year = self.first_year_field.get_year()
        last_year = self.last_year_field.get_year()
        years = None
        if first_year or last_year:
            bounds = (
                first_year or FIRST_YEAR,
                last_year or max(date.today().year, first_year or 0),
            )
            years = (min(bounds), max(bounds))
        unplayed, forgotten = self.familiarity_field.get_value()
        directory = self.directory_field.text().strip()
        return replace(
            self._fixed_seeds,
            artists=split_values(self.artist_field.text()),
            playlists=self.playlist_field.get_value(),
            genres=split_values(self.genre_field.text()),
            years=years,
            energy=self.energy_field.get_value(),
            min_rating=self.rating_field.get_value(),
            unplayed=unplayed,
            forgotten=forgotten,
            directories=(directory,) if directory else (),
        )

    def _show_suggestions(self, suggestions: _Suggestions) -> None:
        if isValid(self):  # the dialog is deleted when it closes
            _set_completions(self.artist_field, suggestions.artists)
            _set_completions(self.genre_field, suggestions.genres)
            self._seed_label.setText(suggestions.seed_description)

    def _ask_directory(self) -> None:
        def show_directory(directory: Path) -> None:
            self.directory_field.setText(display_path(directory))

        ask_directory(self, "Keep the mix to", show_directory)
