"""Trials, error rates and reports."""
