"""What door.toml and lock.toml may hold. docs/settings.md describes every setting."""
