import pytest
from helpers import EXAMPLE, FASTA, ROOT, needs, records, run


@needs("bcftools")
@needs("tabix")
def test_cohort_workflow_gives_the_single_runs_records(tmp_path, annotated_example):
    pytest.importorskip("snakemake", reason="needs snakemake")
    settings = [f"vcf={EXAMPLE}", f"fasta={FASTA}", "shards=3", "options=--distance 100"]
    run(
        "snakemake",
        "-s",
        ROOT / "examples/cohort/Snakefile",
        "--cores",
        2,
        "--config",
        *settings,
        cwd=tmp_path,
    )
    indexed = run("tabix", tmp_path / "annotated.vcf.gz", "20").stdout.decode()
    assert records(indexed) == records(annotated_example.read_text())
