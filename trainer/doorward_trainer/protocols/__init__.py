"""Manifests for databases that users hold themselves."""
