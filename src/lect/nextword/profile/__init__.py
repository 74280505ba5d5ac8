"""Adapting to one writer's text."""
