"""An album in one file, with a cue sheet. Each track is a tone of its own frequency."""

import numpy as np

from tests.support.audio import SAMPLE_RATE, generate_tone, write_audio

TITLES = ("Low Tide", "Gull", "Harbour")
FREQUENCIES = (300, 700, 1500)


def format_sheet(starts_by_title, file_name="rip.flac"):
    """Return a sheet for the album Harbour by Ash. Starts are whole seconds."""
    header = 'REM GENRE Folk\nREM DATE 1999\nPERFORMER "Ash"\nTITLE "Harbour"\n'
    header += f'FILE "{file_name}" WAVE\n'
    return header + "".join(
        f'  TRACK {number:02} AUDIO\n    TITLE "{title}"\n    INDEX 01 00:{start:02}:00\n'
        for number, (title, start) in enumerate(starts_by_title.items(), 1)
    )


def write_image(path, track_seconds=4, **tags):
    samples = np.concatenate([generate_tone(track_seconds, each) for each in FREQUENCIES])
    return write_audio(path, samples=samples, **tags)


def write_cue_album(directory, extension="flac", track_seconds=4):
    """Write `rip.<extension>` and `Harbour.cue`, and return both paths."""
    image_path = write_image(directory / f"rip.{extension}", track_seconds)
    starts = {title: index * track_seconds for index, title in enumerate(TITLES)}
    sheet_path = directory / "Harbour.cue"
    sheet_path.write_text(format_sheet(starts, image_path.name))
    return image_path, sheet_path


def get_available_tracks(engine):
    """Return the available tracks by title, in album order."""
    tracks = [track for track in engine.tracks.get_all_tracks() if track.available]
    tracks.sort(key=lambda track: (track.tags.disc or 1, track.tags.number or 0))
    return {track.tags.title: track for track in tracks}


def find_peak_frequency(samples, sample_rate=SAMPLE_RATE):
    return abs(np.fft.rfft(samples)).argmax() * sample_rate / len(samples)
