"""Scores whole files, and writes a friend tree for each."""
