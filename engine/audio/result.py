"""The request and the result that are exchanged with a worker process for one track."""

import msgspec

from engine.parsing.uris import TimeRange

# Increment this when the features change: every file is then analyzed again.
FEATURE_VERSION = 1
FEATURE_COUNT = 96
UNDECODABLE_PREFIX = "it cannot be decoded"  # the start of `failure` after a decoder error


class AnalysisRequest(msgspec.Struct, frozen=True):
    path: bytes
    time_range: TimeRange | None = None  # None is the whole file


class AnalysisResult(msgspec.Struct, frozen=True):
    """If both fields are None, the file was inaccessible and is retried in a later run."""

    features: bytes | None = None  # two vectors of `FEATURE_COUNT` float16 values
    failure: str | None = None
