"""Fitting a pack's models on background people."""
