"""Attempts and the policy that decides them."""
