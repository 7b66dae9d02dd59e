"""The change in exon inclusion (ΔΨ), after PredPSI-SVR."""
