"""The operator's commands, each in a new process as a user runs it."""

import shlex

from tests.benchmarks.bench_daemon import paired_door
from tests.benchmarks.figures import Figure, children_s, run, wall_s

LISTINGS = ("people", "people --json", "rules 'Person 7'", "site", "login list", "door list")


def videos(rows):
    return [word for row in rows for word in ("--video", row.face, "".join(row.words))]


def enrol(site, *arguments):
    run("doorward", "enrol", "Ada", "--consent", "--site", site, *arguments)


def enrolment(studio):
    clips = videos(studio.rows("grid", "enrol"))
    seconds = min(wall_s(enrol, studio.empty_site("enrolment"), *clips) for _ in range(3))
    yield Figure("`doorward enrol` from three clips", seconds, "s", 3)


def training(studio):
    arguments = (studio.data, "--recipe", "default", "--out", studio.scratch)
    seconds = children_s(run, "python", "-m", "doorward_trainer.shipped_packs", *arguments)
    yield Figure("Training the shipped pack, in processor time", seconds / 60, "min", 10)


def listings(studio):
    with paired_door(studio, "listings") as door:
        yield from _listings(door.building.operator.folder)


def _listings(site):
    helps = {f"{program} --help": (program, "--help") for program in ("doorward", "doorward-daemon")}
    lists = {f"doorward {each}": ("doorward", *shlex.split(each), "--site", site) for each in LISTINGS}
    for what, commands in (("`--help`", helps), ("The listing commands, 1,000 people", lists)):
        seconds, slowest = max((wall_s(run, *command, repeats=5), name) for name, command in commands.items())
        yield Figure(what, seconds, "s", 0.4, f"the slowest, `{slowest}`")
