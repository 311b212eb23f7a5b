"""Local training, in a worker process: the only process that imports torch."""
