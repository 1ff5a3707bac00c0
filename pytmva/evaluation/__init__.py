"""Figures of merit for variables and for trained methods."""
