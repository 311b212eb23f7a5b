"""The settings of private listening."""

import time
from typing import ClassVar

import msgspec

MAX_PAST_INTERVALS = 20
CLOCK_TOLERANCE_SECONDS = 60.0


class PrivacySettings(msgspec.Struct, frozen=True):
    STORAGE_KEY: ClassVar[str] = "Privacy"
    is_private: bool = msgspec.field(default=False, name="private")
    started_at: float = msgspec.field(default=0.0, name="began")
    # The start and end times of the last `MAX_PAST_INTERVALS` periods of private listening.
    past_intervals: tuple[tuple[float, float], ...] = msgspec.field(default=(), name="spells")

    def excludes_play(self, started_at: float) -> bool:
        """Return whether a play that started at `started_at` must not be stored.

        A play that started during private listening is excluded even if it ends afterwards.
        """
        for start, end in self.past_intervals:
            # An interval that ends in the future was recorded by a wrong clock, and is ignored.
            if start <= started_at < end <= time.time() + CLOCK_TOLERANCE_SECONDS:
                return True
        return self.is_private
