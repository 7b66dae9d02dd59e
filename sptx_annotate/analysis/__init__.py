"""Explanations of single variants and statistics over cohorts."""
