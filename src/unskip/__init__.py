"""Finds disabled tests, really runs them, and writes the patch that turns them back on."""
