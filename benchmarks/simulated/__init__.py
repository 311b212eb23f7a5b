"""The simulated catalog, users and playback strategies of `benchmarks.simulation`."""
