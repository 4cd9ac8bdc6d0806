"""The streaming verifier and fusion."""
