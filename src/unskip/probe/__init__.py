"""Runs inside the project's interpreter, with nothing but the standard library and pytest.

It is loaded by path as `_unskip_probe`, so its imports are relative. It must run on Python 3.9 and pytest 7.0.
"""
