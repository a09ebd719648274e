"""Stores what runs have shown, in `.unskip/`."""
