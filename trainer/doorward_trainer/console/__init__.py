"""Watching and running a site from a browser or a terminal."""
