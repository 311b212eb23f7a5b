"""The user's recommendation settings, as sections of `Settings`."""

from typing import Annotated, ClassVar, NamedTuple

from msgspec import Meta, Struct

from engine.recommend.types import EMPTY_REQUEST, MixRequest
from engine.settings import Settings

FAMILIAR = 0.0
DISCOVER = 1.0
SKIPS_BEFORE_RESEED = 2  # consecutive skips after which the seeds are replaced


class DiscoverySettings(Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Style"

    dial: Annotated[float, Meta(ge=FAMILIAR, le=DISCOVER)] = 0.5
    albums: bool = False  # queue whole albums, in order


class CooldownSettings(Struct, frozen=True):
    """The minimum distance before auto-queue repeats an artist or song. 0 disables a cooldown."""

    STORAGE_KEY: ClassVar[str] = "Gaps"

    artist_tracks: Annotated[int, Meta(ge=0, le=100)] = 3
    song_tracks: Annotated[int, Meta(ge=0, le=5000)] = 100
    song_days: Annotated[float, Meta(ge=0, le=365)] = 3.0  # as far as the library's size allows


class ExclusionSettings(Struct, frozen=True):
    """Tracks that are never recommended, though the user may still play them."""

    STORAGE_KEY: ClassVar[str] = "Exclusions"

    folders: tuple[str, ...] = ()  # absolute paths, or directory names that match anywhere
    genres: tuple[str, ...] = ()
    shortest: Annotated[float, Meta(ge=0)] = 45.0  # seconds
    longest: Annotated[float, Meta(ge=0)] = 1800.0  # seconds; 0 is no limit
    spoken: bool = True  # audiobooks and podcasts
    christmas: bool = True  # out of season


class RadioSettings(Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Radio"

    request: MixRequest = EMPTY_REQUEST  # what auto-queue follows


class MixSettings(Struct, frozen=True):
    """Where the daily and saved mixes are kept up to date."""

    STORAGE_KEY: ClassVar[str] = "Mixes"

    directory: str = ""  # an absolute path
    mpd: bool = False


class RecommendationSettings(NamedTuple):
    discovery: DiscoverySettings
    cooldowns: CooldownSettings
    exclusions: ExclusionSettings

    @classmethod
    def from_settings(cls, settings: Settings) -> RecommendationSettings:
        return cls(
            settings.get_section(DiscoverySettings),
            settings.get_section(CooldownSettings),
            settings.get_section(ExclusionSettings),
        )
