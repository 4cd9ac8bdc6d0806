"""`doorward backup`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import backup_passphrase, note, opened, site_option


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@site_option
def command(file: Path, folder: Path) -> None:
    """Write the whole site to one file, encrypted under a passphrase."""
    from doorward_trainer.site.backup import write_backup

    with opened(folder) as site:
        write_backup(site, file, backup_passphrase(new=True))
    note(folder, "backup")
    click.echo(f"Wrote {file}. It keeps whoever you forget later, so replace it then.")
