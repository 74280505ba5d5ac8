"""What every package builds on: errors, notes and progress, results, array types and hashing."""
