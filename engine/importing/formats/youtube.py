"""Reader for the YouTube history in Google Takeout, of which only YouTube Music is imported."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
from msgspec.structs import replace

from engine.errors import BadInputError
from engine.history.play import EndReason
from engine.importing.formats.input_files import InputFile
from engine.importing.formats.records import ImportedPlay, Record, SkipReason
from engine.library.track_reference import TrackReference
from engine.parsing.timestamps import parse_timestamp

# Takeout puts each title in a sentence in the account's language.
_TITLE_TEMPLATES = (
    *("Watched {}", "Listened to {}", "{} angesehen", "Vous avez regardé {}", "Has visto {}"),
    *("Hai guardato {}", "Assistiu a {}", "Je hebt naar {} gekeken", "{} bekeken", "Så på {}"),
    *("Så {}", "Tittade på {}", "{} katsottiin", "Obejrzano: {}", "Zhlédli jste video {}"),
    *("Ați vizionat {}", "{} adlı videoyu izlediniz", "Просмотрено видео {}", "Гледахте {}"),
    *("Ви дивилися відео {}", "Παρακολουθήσατε το βίντεο {}", "{} を視聴しました"),
    "{} 을(를) 시청했습니다.",
)
_TITLE_PATTERNS = [
    re.compile(r"\s".join(map(re.escape, template.split())).replace(r"\{\}", "(.+)"), re.DOTALL)
    for template in _TITLE_TEMPLATES
]
_LANGUAGE_SAMPLE_ROWS = 500
# The suffix of the channel that YouTube generates for an artist's releases.
_TOPIC_SUFFIX = re.compile(r"\s[-–]\s(?:Topic|Thema|Tema|Sujet|тема)$", re.IGNORECASE)
_VIDEO_SUFFIX = re.compile(
    r"\s*[(\[](?:official\s)?(?:music\s|lyrics?\s|HD\s)?(?:video|audio|lyrics)[)\]]$", re.IGNORECASE
)
# Takeout has no played time, but a play that is followed this soon by another was skipped.
_MAX_SKIP_SECONDS = 30


class _Label(msgspec.Struct, gc=False):
    name: str = ""


class _Row(msgspec.Struct, rename="camel"):
    time: str
    header: str = ""
    title: str = ""
    title_url: str | None = None
    subtitles: list[_Label] | None = None  # the channel; absent if the video was removed
    details: list[_Label] | None = None


def read_history(file: InputFile) -> Iterator[Record]:
    rows = {}
    for row_number, row in enumerate(file.iter_json_rows(_Row), 1):
        is_advertisement = any("Google" in detail.name for detail in row.details or ())
        if row.header.split() != ["YouTube", "Music"] or is_advertisement:
            yield SkipReason.NOT_MUSIC
        elif row.title_url and "/watch" not in row.title_url:
            yield SkipReason.NOT_A_PLAY  # a search
        elif not row.subtitles:
            yield SkipReason.MISSING_TITLE
        else:
            rows[row_number] = (row.title.strip(), row.subtitles[0].name.strip(), row.time)
    if not rows:
        return
    pattern = _select_title_pattern([sentence for sentence, *_ in rows.values()])
    plays: dict[ImportedPlay, None] = {}
    for row_number, (sentence, channel, timestamp) in rows.items():
        if not (title := pattern.fullmatch(sentence)):
            yield SkipReason.NOT_A_PLAY  # a like, for example
            continue
        started_at = parse_timestamp(timestamp, row_number, None)
        play = ImportedPlay(_build_reference(title[1], channel), "youtube-music", started_at)
        if play in plays:
            yield SkipReason.DUPLICATE_ROW
        plays[play] = None
    ordered_plays = sorted(plays, key=lambda play: play.started_at)
    for play, next_play in pairwise(ordered_plays):
        gap_seconds = next_play.started_at - play.started_at
        is_skip = 0 < gap_seconds < _MAX_SKIP_SECONDS
        yield replace(play, played=gap_seconds, ended=EndReason.SKIPPED) if is_skip else play
    yield from ordered_plays[-1:]


def _select_title_pattern(sentences: Sequence[str]) -> re.Pattern[str]:
    """Return the pattern that matches most of `sentences`."""
    sample = sentences[:_LANGUAGE_SAMPLE_ROWS]
    match_counts = {
        pattern: sum(bool(pattern.fullmatch(sentence)) for sentence in sample)
        for pattern in _TITLE_PATTERNS
    }
    pattern = max(match_counts, key=match_counts.__getitem__)
    if 4 * match_counts[pattern] < len(sample):
        raise BadInputError(
            f"the titles, such as {sample[0][:60]!r}, are in an unsupported language;"
            " set the Google account's language to English and export the history again"
        )
    return pattern


def _build_reference(title: str, channel: str) -> TrackReference:
    if suffix := _TOPIC_SUFFIX.search(channel):
        return TrackReference(channel[: suffix.start()], title)
    # Any channel may upload a music video, whose title is usually "Artist - Title".
    title = _VIDEO_SUFFIX.sub("", title)
    artist, separator, song_title = title.partition(" - ")
    if separator:
        return TrackReference(artist, song_title)
    return TrackReference(channel.removesuffix("VEVO"), title)
