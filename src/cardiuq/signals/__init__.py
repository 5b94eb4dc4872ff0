"""Recordings, leads and references."""
