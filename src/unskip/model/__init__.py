"""The words that every other package shares, as frozen dataclasses."""
