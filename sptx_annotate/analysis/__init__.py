"""Explanations, mutagenesis, motifs, cohort statistics and plots."""
