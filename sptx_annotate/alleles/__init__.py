"""Alleles as edits, and the REF and ALT sequence that a model sees."""
