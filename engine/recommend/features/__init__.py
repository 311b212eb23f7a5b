"""The ranker's inputs. Training and inference both use `extractor.FeatureExtractor`."""
