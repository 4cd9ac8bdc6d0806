"""Fetching the pretrained networks, and rewriting one of them for the door."""
