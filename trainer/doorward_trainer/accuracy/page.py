"""Measured tables, each between `<!-- name -->` and `<!-- end -->` in a page of the manual."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from doorward.formats.archive import write_atomically


def markdown_table(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def between_markers(page: Path, name: str) -> str:
    return _find(page, name)[1]


def put_between_markers(page: Path, name: str, content: str) -> None:
    found = _find(page, name)
    text = found.string[: found.start(1)] + content + found.string[found.end(1) :]
    write_atomically(page, text.encode(), mode=0o644)


def _find(page: Path, name: str) -> re.Match[str]:
    if found := re.search(
        rf"<!-- {name} -->\n(.*?)<!-- end -->", page.read_text(encoding="utf-8"), re.DOTALL
    ):
        return found
    raise click.ClickException(f"{page} has no <!-- {name} --> marker.")
