"""Finding and tracking the face, and the face experts."""
