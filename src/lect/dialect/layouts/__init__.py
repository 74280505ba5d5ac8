"""Surveys as they come: Gabmap's tables, CLDF, long tables and counts, as a row per respondent."""
