from engine.recommend.settings import ExclusionSettings
from engine.recommend.types import Energy, MixRequest
from tests.support.audio import write_audio
from tests.support.music import synthesize_drone, synthesize_drums


def test_the_sound_decides_the_energy_whatever_the_genre_tag_says(engine, tmp_path):
    for seed in range(2):
        drone, drums = synthesize_drone(seed), synthesize_drums(seed)
        write_audio(tmp_path / f"drone{seed}.flac", samples=drone, title="Drone", genre="Punk")
        write_audio(tmp_path / f"drums{seed}.flac", samples=drums, title="Drums", genre="Ambient")
    engine.scanner.scan_directories([tmp_path])
    engine.settings.update_section(ExclusionSettings, shortest=0)

    def get_titles(energy):
        mix = engine.mixes.create_mix(MixRequest(energy=energy), 9, at=1e9)
        return [item.track.tags.title for item in mix.recommendations]

    assert get_titles(Energy.CALM) == ["Drums"] * 2
    engine.audio.analyze_pending()
    assert get_titles(Energy.CALM) == ["Drone"] * 2
    assert get_titles(Energy.ENERGETIC) == ["Drums"] * 2
