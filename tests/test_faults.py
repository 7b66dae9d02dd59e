"""Each fault gives one message and the right exit code, and leaves nothing that looks finished."""

import gzip
import resource
import shutil
import signal
import subprocess

import pytest
from helpers import (
    DONOR_LOSS,
    EXAMPLE,
    FASTA,
    ROOT,
    environment,
    run,
    substitution,
    vcf_text,
    write,
)

from sptx_annotate.streams.bgzf import EOF_MARKER

GOOD = vcf_text([DONOR_LOSS])
LONG = vcf_text(substitution(2380000 + n) for n in range(3000))


def message(*arguments, code=2, **options):
    lines = run("sptx-annotate", *arguments, code=code, **options).stderr.decode().splitlines()
    assert len(lines) == 1, lines
    return lines[0]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("20\t5\t.\tA\tC\t.\t.\t.\n", "line 1"),
        (GOOD + "20\t2380386\t.\tT\n", "line 5: 4 tab-separated columns"),
        (GOOD + "20\t2e6\t.\tT\tA\t.\t.\t.\n", "line 5: POS"),
        (GOOD + "20\t" + "9" * 5000 + "\t.\tT\tA\t.\t.\t.\n", "line 5: POS"),
        (GOOD + "20\t5\t.\tT\tA,\t.\t.\t.\n", "line 5: REF"),
        (GOOD + "20\t5\t.\tT\t" + "A," * 10_000 + "A\t.\t.\t.\n", "line 5: 10,001 ALT"),
        (GOOD.replace("63025520", "64444167"), "(GRCh37) does not fit in.vcf (GRCh38)"),
        (vcf_text([("20", 2380000 + n, "A", "C") for n in range(200)]), "REF alleles differ"),
        (vcf_text([("scaffold1", 5, "A", "C")], header=""), "no contig in common"),
        (EXAMPLE.read_bytes().removesuffix(EOF_MARKER), "cut short"),
    ],
    ids=range(11),
)
def test_bad_vcf_harms_no_existing_output(tmp_path, content, words):
    write(tmp_path / "in.vcf", content)
    output = write(tmp_path / "out.vcf", "earlier")
    assert words in message("-f", FASTA, "in.vcf", "-o", output, cwd=tmp_path)
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2


def test_failed_stream_is_unreadable_as_a_whole():
    broken = (LONG[: LONG.index("20\t2380400")] + "oops\n").encode()
    assert (
        b"\nINCOMPLETE"
        in b"\n" + run("sptx-annotate", "-f", FASTA, "-", input=broken, code=2).stdout
    )
    compressed = run("sptx-annotate", "-f", FASTA, "-Oz", "-", input=broken, code=2).stdout
    with pytest.raises(EOFError):
        gzip.decompress(compressed)


def test_missing_reference_says_how_to_give_one(tmp_path):
    source = write(tmp_path / "in.vcf", GOOD)
    assert "sptx reference add" in message(source)
    assert "does not exist" in message(source, "-f", tmp_path / "absent.fa")
    run("sptx", "reference", "add", FASTA)
    assert b"donor_loss" in run("sptx-annotate", source).stdout


def test_gzipped_reference_gets_the_command_that_fixes_it(tmp_path):
    fasta = write(tmp_path / "ref.fa.gz", gzip.compress(b">20\nACGT\n"))
    assert "| bgzip" in message(write(tmp_path / "in.vcf", GOOD), "-f", fasta)


def test_output_onto_an_input_is_refused(tmp_path):
    source = write(tmp_path / "in.vcf", GOOD)
    (tmp_path / "link.vcf").symlink_to(source)
    assert "both the input and the output" in message(
        source, "-f", FASTA, "-o", tmp_path / "link.vcf"
    )
    with source.open("ab") as appended:
        assert "both the input and the output" in message(source, "-f", FASTA, stdout=appended)
    assert source.read_text() == GOOD


@pytest.mark.parametrize("name", ["tracks.onnx", "psi.onnx", "manifest.json"])
def test_damaged_bundle(tmp_path, name):
    folder = tmp_path / shutil.copytree(ROOT / "models/compact", tmp_path / "model")
    write(folder / name, (folder / name).read_bytes()[:-20])
    assert f"{name} is" in message(EXAMPLE, "--model", folder)


def test_full_disk(tmp_path):
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        assert "No space left" in message(EXAMPLE, stdout=full, code=1)

    def small_quota():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    assert "Cannot write" in message(
        EXAMPLE, "-o", tmp_path / "out.vcf", preexec_fn=small_quota, code=1
    )
    assert not list(tmp_path.iterdir())


def start(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = ["sptx-annotate", "-f", FASTA, *arguments]
    return subprocess.Popen(
        command,
        env=environment(),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    )


def test_closed_pipe(tmp_path):
    with start(write(tmp_path / "in.vcf", LONG)) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert process.wait() == 1
        assert len(process.stderr.readlines()) == 1


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_interrupt(tmp_path, sent):
    with start("-", "-o", tmp_path / "out.vcf.gz") as process:
        process.stdin.write((GOOD + "20\t5\t.\tN\t<DEL>\t.\t.\t.\n" * 20_000).encode())
        process.stdin.flush()
        process.send_signal(sent)
        assert process.wait() == 130
        assert b"interrupted" in process.stderr.read()
    assert not list(tmp_path.iterdir())
