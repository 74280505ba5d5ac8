"""The pages of `lect app`: a thin face on a project."""
