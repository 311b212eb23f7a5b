"""The recommender: data, features, models, the ranker, rules and explanations."""
