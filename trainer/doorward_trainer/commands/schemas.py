"""`doorward schemas`"""

import json
from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the JSON schema of each MQTT topic into a folder."""
    from doorward.link.messages import CHANNELS, json_schema

    folder.mkdir(parents=True, exist_ok=True)
    for topic in CHANNELS:
        path = folder / f"{topic.replace('/', '-')}.json"
        path.write_text(json.dumps(json_schema(topic), indent=2) + "\n")
        click.echo(path)
