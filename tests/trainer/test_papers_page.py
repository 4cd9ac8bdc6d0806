"""docs/papers.md names only code that exists, and leaves out no equation."""

import pkgutil
import re
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "papers.md").read_text(encoding="utf-8")
TRAINER_PACKAGES = ("fitting", "fusion", "evaluation", "protocols", "report")


@pytest.mark.parametrize("name", sorted(set(re.findall(r"`(\w+(?:\.\w+)+)`", PAGE))))
def test_each_name_exists(name):
    package = "doorward_trainer" if name.partition(".")[0] in TRAINER_PACKAGES else "doorward"
    assert pkgutil.resolve_name(f"{package}.{name}")


def test_all_twenty_equations_have_a_row():
    found = set()
    for numbers in re.findall(r"equations? ([\d andto]+) \|[^|]+\| `", PAGE):
        for first, last in re.findall(r"(\d+)(?: to (\d+))?", numbers):
            found.update(range(int(first), int(last or first) + 1))
    assert found == set(range(1, 21))
