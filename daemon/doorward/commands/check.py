import logging
from contextlib import ExitStack
from pathlib import Path

import click

from doorward.commands._shared import config_option, read_settings
from doorward.errors import DoorwardError


@click.command()
@config_option
@click.option("--aim", is_flag=True, help="Frame the camera, set the microphone and measure their lag.")
@click.option(
    "--seconds", type=click.IntRange(3, 300), default=15, show_default=True, help="How long to aim."
)
def command(config: Path, aim: bool, seconds: int) -> None:
    """Test each part of the door without opening it. Stop the daemon first."""
    from doorward.app import only_daemon
    from doorward.checks.inspection import Inspection

    settings = read_settings(config)
    if settings.replay:
        raise DoorwardError(f"{config} has a [replay] table, so the door uses no camera. Remove that table.")
    logging.disable()  # The findings say it all.
    passed = {}
    with ExitStack() as stack:
        stack.callback(logging.disable, logging.NOTSET)
        if settings.state.is_dir():
            stack.enter_context(only_daemon(settings.state))
        inspection = Inspection(settings, stack)
        if aim:
            click.echo(f'Stand where a visitor would, and for {seconds} s say "pa" at uneven intervals.')
        for finding in inspection.aim(seconds) if aim else inspection.findings():
            verdict = click.style("ok  ", fg="green") if finding.passed else click.style("FAIL", fg="red")
            click.echo(f"{verdict} {finding.subject:<10} {finding.text}")
            passed[finding.subject] = finding.passed
    if failed := [subject for subject in passed if not passed[subject]]:
        raise DoorwardError(f"To put right: {', '.join(failed)}.")
