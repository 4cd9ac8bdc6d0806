"""Lip contours, the lip expert and the liveness check."""
