"""Reproductions of the experiments in the two papers that Segue builds on, with Segue added."""
