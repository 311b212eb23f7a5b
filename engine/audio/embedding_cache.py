"""The cache file of the audio embeddings, shared by all processes.

The database names the current version, and that version's file is written first. A reader
therefore computes the embeddings itself only if the cache file was lost.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from engine.array_cache import load_arrays, save_arrays
from engine.audio.embeddings import AudioEmbeddings, compute_embeddings
from engine.audio.repository import AudioRepository
from engine.store.database import Store


class EmbeddingCache:
    def __init__(self, store: Store, cache_directory: Path) -> None:
        self._repository = AudioRepository(store)
        self._cache_directory = cache_directory
        # One tuple, so that another thread never sees a version with the wrong embeddings.
        self._loaded = ("", AudioEmbeddings.create_empty(0))

    def get_embeddings(self) -> AudioEmbeddings:
        version = self._repository.get_embedding_version()
        loaded_version, embeddings = self._loaded
        if loaded_version != version:
            embeddings = self._load_version(version) or self._build_version(version)
            self._loaded = (version, embeddings)
        return embeddings

    def publish_embeddings(self) -> None:
        """Compute and publish a new version if the stored features have changed."""
        feature_revision = self._repository.get_unpublished_revision()
        if feature_revision is None:
            return
        version = secrets.token_hex(8)
        self._build_version(version)
        self._repository.set_embedding_version(version, feature_revision)
        cached_paths = set(self._cache_directory.glob(self._get_path("*").name))
        for stale_path in cached_paths - {self._get_path(version)}:
            with suppress(OSError):
                stale_path.unlink()

    def _get_path(self, version: str) -> Path:
        return self._cache_directory / f"sound-{version}.npz"

    def _load_version(self, version: str) -> AudioEmbeddings | None:
        arrays = load_arrays(self._get_path(version), version)
        return AudioEmbeddings(arrays["vectors"], arrays["clusters"]) if arrays else None

    def _build_version(self, version: str) -> AudioEmbeddings:
        embeddings = compute_embeddings(*self._repository.load_features())
        arrays = {"vectors": embeddings.vectors, "clusters": embeddings.clusters}
        # If the disk is full or read-only, each process computes the embeddings itself.
        with suppress(OSError):
            save_arrays(self._get_path(version), arrays, version)
        return embeddings
