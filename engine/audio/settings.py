"""Stored settings of audio analysis."""

from typing import ClassVar

import msgspec


class AudioAnalysisSettings(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "SoundAnalysis"

    enabled: bool = True
