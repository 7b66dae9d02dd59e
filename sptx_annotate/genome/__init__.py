"""The reference sequence, its genes, and measured exon inclusion."""
