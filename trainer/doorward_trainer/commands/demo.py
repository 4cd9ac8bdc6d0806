"""`doorward demo`"""

from pathlib import Path

import click


@click.command()
@click.option("--live", is_flag=True, help="Try it yourself, with this computer's webcam and microphone.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save the synthetic visits as videos in this folder.",
)
@click.option("--console", is_flag=True, help="Serve the web console for two doors, until Ctrl-C.")
def command(live: bool, save: Path | None, console: bool) -> None:
    """Watch a door admit synthetic residents and refuse others. Needs no hardware and no broker."""
    from doorward_trainer.demo.show import live_demo, synthetic_demo

    if live and save:
        raise click.UsageError("--save is for the synthetic visits. The live demo keeps no recording.")
    if console and (live or save):
        raise click.UsageError("--console goes with neither --live nor --save.")
    if save:
        save.mkdir(parents=True, exist_ok=True)
    if console:
        from doorward_trainer.demo.console import console_demo

        console_demo()
    elif live:
        live_demo()
    else:
        synthetic_demo(save)
