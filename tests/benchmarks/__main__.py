"""`make bench`: python -m tests.benchmarks DATA_FOLDER PAGE [NAME...]"""

import os
import platform
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import click
from threadpoolctl import threadpool_limits

from doorward_trainer.accuracy.page import between_markers, markdown_table, put_between_markers
from tests.benchmarks import (
    bench_commands,
    bench_console,
    bench_daemon,
    bench_fuse,
    bench_hmm,
    bench_large,
    bench_verifier,
)
from tests.benchmarks.studio import Studio

TABLES = {
    "targets": {
        "face": bench_verifier.face,
        "voice": bench_verifier.voice,
        "hmm": bench_hmm.hmm_kernel,
        "attempt": bench_verifier.attempt,
        "work-left": bench_verifier.work_left,
        "latency": bench_daemon.latency,
        "resources": bench_daemon.resources,
        "enrolment": bench_commands.enrolment,
        "listings": bench_commands.listings,
        "training": bench_commands.training,
    },
    "large": {
        "media": bench_large.media,
        "site": bench_large.site,
        "evaluate": bench_large.evaluate,
        "fuse": bench_fuse.fuse,
    },
    "records": {"console": bench_console.console},
}
THREAD_COUNTS = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
HEADER = ("What", "Measured", "Target", "")


def machine():
    details = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    named = re.search(r"^(?:model name|Model)\s*: (.*)", details, re.MULTILINE)
    family = re.search(r"^cpu family\s*: (.*)", details, re.MULTILINE)
    processor = (named[1] if named else platform.processor()) + (f", family {family[1]}" if family else "")
    return (
        f"Measured on {processor} ({platform.machine()}, {os.cpu_count()} cores), "
        f"with Python {platform.python_version()} and numpy {version('numpy')}.\n"
    )


def write_table(page, name, rows, whole):
    """Part of a table replaces the rows of the same names, and leaves the others."""
    lines = (
        [] if whole else [line for line in between_markers(page, name).splitlines() if line.startswith("|")]
    )
    earlier = [line[2:-2].split(" | ") for line in lines[2:]]
    merged = {cells[0]: cells for cells in (HEADER, *earlier, *rows)}.values()
    table = markdown_table(*(cells[: 4 if name == "targets" else 2] for cells in merged))
    put_between_markers(page, name, f"{table}\n{machine()}")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("page", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument(
    "names", nargs=-1, type=click.Choice([*TABLES, *(n for jobs in TABLES.values() for n in jobs)])
)
def main(data, page, names):
    """Measure everything, or the named tables and figures. They are written into PAGE."""
    os.environ.update(dict.fromkeys(THREAD_COUNTS, "1"))
    click.echo(machine())
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        studio = Studio(data, Path(scratch))
        for table, jobs in TABLES.items():
            chosen = [job for name, job in jobs.items() if not names or table in names or name in names]
            rows = []
            for figure in (figure for job in chosen for figure in job(studio)):
                what, measured, target, verdict = cells = figure.cells()
                click.echo(f"{what}: {measured}" + (f"; target {target}, {verdict}" if target else ""))
                rows.append(cells)
            if chosen:
                write_table(page, table, rows, whole=len(chosen) == len(jobs))


main()
