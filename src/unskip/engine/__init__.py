"""Joins the packages: ask the judge what is still wanted, run it, store it."""
