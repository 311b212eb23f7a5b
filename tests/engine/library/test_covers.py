import pytest

from engine.library.covers import iterate_cover_images
from tests.support.audio import write_audio

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)


@pytest.mark.parametrize("extension", ["mp3", "flac", "ogg", "opus", "m4a", "wma", "wv"])
def test_the_embedded_cover_comes_first(tmp_path, extension):
    (tmp_path / "cover.jpg").write_bytes(b"beside")
    assert list(iterate_cover_images(write_audio(tmp_path / f"a.{extension}", cover=PNG))) == [
        PNG,
        b"beside",
    ]


def test_only_images_with_cover_names_are_used_if_there_are_several(tmp_path):
    for name in ("back.jpg", "Folder.JPG", "._cover.jpg", "booklet.png"):
        (tmp_path / name).write_text(name)
    assert list(iterate_cover_images(write_audio(tmp_path / "a.mp3"))) == [b"Folder.JPG"]


def test_a_corrupt_or_missing_file_has_no_cover(tmp_path):
    (tmp_path / "a.flac").write_text("not music")
    assert (
        list(iterate_cover_images(tmp_path / "a.flac"))
        == list(iterate_cover_images(tmp_path / "gone/a.mp3"))
        == []
    )
