"""Starts a probe on a job. What it hands back is a process with two byte streams."""
