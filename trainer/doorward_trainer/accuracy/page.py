"""Measured tables, each between `<!-- name -->` and `<!-- end -->` in a page of the manual."""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from doorward.formats.archive import write_atomically


def markdown_table(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (header, ["---"] * len(header), *rows))


def put_between_markers(page: Path, name: str, content: str) -> None:
    markers = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    text, found = markers.subn(lambda match: match[1] + content + match[2], page.read_text(encoding="utf-8"))
    if not found:
        raise click.ClickException(f"{page} has no <!-- {name} --> marker.")
    write_atomically(page, text.encode(), mode=0o644)
