"""Parsers for untrusted input: size limits, text, CSV, XML, JSON, URIs and name normalization.

They raise `BadInputError` with the cause only. `files.prefix_errors` adds the file name.
"""
