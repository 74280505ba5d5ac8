"""Completing and correcting what is typed."""
