"""The small neural network that maps features to scores, and its training."""
