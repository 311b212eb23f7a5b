"""One reader for each import format. All readers yield the types of `records.py`."""
