"""The tables of docs/accuracy.md, measured on the public recordings."""
