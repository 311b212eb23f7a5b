"""The result of an audio analysis run."""

from pathlib import Path

import msgspec


class AnalysisReport(msgspec.Struct):
    analyzed_count: int = 0
    failures: dict[Path, str] = msgspec.field(default_factory=dict)  # the reason, by path
    is_busy: bool = False  # another process holds the analysis lock, so nothing was analyzed
