"""Cameras, microphones and files, as frames and samples on one clock."""
