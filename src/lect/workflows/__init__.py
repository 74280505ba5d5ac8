"""What joins several tasks, for every face."""
