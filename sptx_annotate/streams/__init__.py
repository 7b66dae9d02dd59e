"""Files and pipes: VCF in, annotated records out."""
