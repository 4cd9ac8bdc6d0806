from pathlib import Path

import click

from doorward.commands._shared import config_option, existing_store, read_settings


@click.group()
def command() -> None:
    """Export or verify the audit log."""


@command.command()
@config_option
@click.option("--out", type=click.Path(path_type=Path, dir_okay=False), help="Default: standard output.")
def export(config: Path, out: Path | None) -> None:
    """Write every record as CSV, oldest first."""
    from doorward.door.audit import export_csv
    from doorward.formats.archive import write_atomically

    with existing_store(read_settings(config)) as store:
        table = export_csv(store.entries())
    if out:
        write_atomically(out, table)
    else:
        click.echo(table, nl=False)


@command.command()
@config_option
@click.option(
    "--head", type=click.Path(path_type=Path), help="A signed head, saved from the audit/head topic."
)
def verify(config: Path, head: Path | None) -> None:
    """Check that no record was altered or taken out."""
    from doorward.door.audit import AuditHead, verify_chain
    from doorward.door.identity import door_key

    settings = read_settings(config)
    with existing_store(settings) as store:
        # mosquitto_sub ends what it saves with a newline.
        key = door_key(settings.state).public_key()
        signed = AuditHead.verify(head.read_bytes().rstrip(), key, str(head)) if head else None
        click.echo(f"The chain of {verify_chain(store.entries(), signed)} records is intact.")
