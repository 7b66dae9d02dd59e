import random
import sqlite3
import subprocess
import time

import pytest
from helpers import (
    DONOR_LOSS,
    FASTA,
    annotate,
    bases,
    entries,
    environment,
    needs,
    random_dna,
    read_text,
    records,
    run,
    sptx,
    substitution,
    vcf_text,
    write,
    write_minigene,
)

from sptx_annotate import Annotator, InputError, Settings
from sptx_annotate.runtime.model import Model

ONE = vcf_text([DONOR_LOSS])


def forbid_the_model(monkeypatch):
    monkeypatch.setattr(Model, "_run", lambda *_: pytest.fail("the model ran"))


def test_warm_store_gives_the_same_output_without_the_model(
    example, annotated_example, tmp_path, monkeypatch
):
    store = ["--store", tmp_path / "scores"]
    assert annotate(example, *store) == annotated_example.read_text()
    as_table = annotate(example, "--format", "tsv")
    forbid_the_model(monkeypatch)
    assert annotate(example, *store) == annotated_example.read_text()
    assert (
        annotate(example, *store, "--format", "tsv")
        == as_table
        == annotate(example, *store, "--format", "tsv")
    )


def test_store_is_keyed_by_the_normalised_allele(tmp_path, monkeypatch):
    with Annotator(FASTA, store=tmp_path / "scores") as first:
        expected = first.score(*DONOR_LOSS).genes
    forbid_the_model(monkeypatch)
    with Annotator(FASTA, store=tmp_path / "scores") as second:
        assert second.score("chr20", DONOR_LOSS[1], "gt", "at").genes == expected


@pytest.mark.parametrize(
    "options",
    [
        ["-D", "0"],
        ["--mask"],
        ["--no-prior"],
        ["--cutoff", "1"],
        ["--no-delta-psi"],
        ["--tissue-tags", "all"],
    ],
)
def test_other_options_are_never_served_a_stale_score(tmp_path, options):
    source, store = write(tmp_path / "in.vcf", ONE), ["--store", tmp_path / "scores"]
    annotate(source, *store)
    assert annotate(source, *store, *options) == annotate(source, *options)


def test_changed_reference_or_psi_table_is_never_served_a_stale_score(tmp_path):
    sequence, scores = bases(2377001, 2383000), set()
    for flank, psi in ((sequence[3390:], 0.5), (random_dna(2610), 0.5), (sequence[3390:], 0.9)):
        fasta, genes = write_minigene(
            tmp_path, sequence[:3390] + flank, [(1, 9), (3207, 3384), (5900, 5999)]
        )
        settings = Settings(psi=write(tmp_path / "psi.tsv", f"exon\tpsi\nmini:3207-3384\t{psi}\n"))
        with Annotator(fasta, settings, genes=genes, store=tmp_path / "scores") as annotator:
            scores.add(repr(annotator.score("mini", 3385, "G", "A")))
    assert len(scores) == 3


def test_concurrent_writers_and_kill_9(tmp_path):
    source = write(tmp_path / "in.vcf", vcf_text(substitution(2379000 + n) for n in range(1500)))
    store, output = tmp_path / "scores", tmp_path / "out.vcf"
    command = ["sptx-annotate", "-qt1", "-f", FASTA, source, "--store", store, "-o", output]
    with subprocess.Popen(command, env=environment()) as killed:
        while killed.poll() is None and (not store.exists() or store.stat().st_size < 20_000):
            time.sleep(0.01)
        time.sleep(random.Random(0).uniform(0, 0.2))
        killed.kill()
    writers = [subprocess.Popen(command, env=environment()) for _ in range(2)]
    assert [writer.wait() for writer in writers] == [0, 0]
    assert output.read_text() == annotate(source)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("UPDATE entries SET value = CAST(value || 'x' AS BLOB)", "checksum"),
        ("PRAGMA application_id = 5", "another program"),
        ("PRAGMA user_version = 99", "newer"),
        (None, "not a database"),
    ],
)
def test_damaged_store(tmp_path, damage, words):
    source, store = write(tmp_path / "in.vcf", ONE), tmp_path / "scores"
    annotate(source, "--store", store)
    if damage:
        sqlite3.connect(store).executescript(damage).connection.close()
    else:
        write(store, "my notes " * 100)
    before = store.read_bytes()
    with pytest.raises(InputError, match=words):
        annotate(source, "--store", store)
    assert store.read_bytes() == before


@needs("bcftools")
def test_precomputed_scores_serve_bcftools_annotate(tmp_path):
    panel, source = tmp_path / "panel.vcf.gz", tmp_path / "in.vcf.gz"
    sptx("precompute", "-f", FASTA, "-r", "20:2380380-2380389,20:2380385", "-o", panel)
    assert (
        len({(r[1], r[4]) for r in records(read_text(panel))})
        == len(records(read_text(panel)))
        == 30
    )
    run("bcftools", "view", write(tmp_path / "in.vcf", ONE), "-Oz", "-o", source)
    run("bcftools", "index", source)
    copied = run("bcftools", "annotate", "-a", panel, "-c", "INFO", source).stdout.decode()
    assert entries(copied) == entries(annotate(source))
