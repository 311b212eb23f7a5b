"""Audio analysis: features and embeddings for tracks that have few tags or plays."""
