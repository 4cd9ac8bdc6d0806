"""The manual's links lead somewhere, and its commands and options exist."""

import re
import shlex
from pathlib import Path

import click
import pytest

import doorward.cli
import doorward_trainer.cli

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = {"doorward": doorward_trainer.cli.main, "doorward-daemon": doorward.cli.main}

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose)
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def unknown_words(line):
    program, *words = shlex.split(line, comments=True)
    command = PROGRAMS[program]
    while isinstance(command, click.Group) and words and words[0][0].isalpha():
        name, *words = words
        if not (command := command.get_command(click.Context(command), name)):
            return [name]
    options = {"--help", *(name for each in command.params for name in each.opts + each.secondary_opts)}
    return [word for word in words if word.startswith("--") and word not in options]


@each_page
def test_commands_and_their_options_exist(page):
    text = page.read_text().replace("\\\n", " ")
    lines = re.findall(r"(?:^|^sudo |`)(doorward(?:-daemon)? [^`|\n]*)", text, re.MULTILINE)
    assert {line: unknown for line in lines if (unknown := unknown_words(line))} == {}


def test_a_wrong_command_or_option_would_be_noticed():
    assert unknown_words("doorward door add front --setings f.toml") == ["--setings"]
    assert unknown_words("doorward-daemon audit erase") == ["erase"]
