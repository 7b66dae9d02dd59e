"""Fitting the ΔΨ models."""
