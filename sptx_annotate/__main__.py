"""`python -m sptx_annotate` is `sptx`."""

from sptx_annotate.cli.sptx import main

main()
