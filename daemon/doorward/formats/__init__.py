"""Versioned files: packs, rosters and releases."""
