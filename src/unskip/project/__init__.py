"""The project under test: its root, settings, files and history."""
