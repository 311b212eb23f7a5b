"""The recommender's data as arrays: a cache of the store, synchronized before each use."""
