"""The demo: synthetic people, the real daemon and a virtual lock."""
