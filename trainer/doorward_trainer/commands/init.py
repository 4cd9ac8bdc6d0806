"""`doorward init`"""

from pathlib import Path

import click

from doorward_trainer.commands._site import named_pack, new_passphrase, site_option


@click.command()
@site_option
@click.option("--time-zone", help="Of the weekly hours, such as Europe/Zurich.  [default: this machine's]")
@click.option("--pack", default="shipped", show_default=True, help="A pack made by `doorward train`.")
@click.option("--passphrase", is_flag=True, help="Ask for a passphrase to protect the keys and recordings.")
@click.option(
    "--embedding/--no-embedding", default=True, help="Download the face embedding network (default)."
)
def command(folder: Path, time_zone: str | None, pack: str, passphrase: bool, embedding: bool) -> None:
    """Make a site: the folder that holds your people, rules and keys."""
    import tzlocal

    from doorward.door.policy import DEFAULT_FALSE_ACCEPT_RATE
    from doorward.formats.roster import SiteRules
    from doorward.verify.verifier import Verifier
    from doorward_trainer.networks.fetch import EmbeddingUnavailableError, ensure_networks
    from doorward_trainer.site.folder import check_vacant, create_site
    from doorward_trainer.site.starter import write_starter_settings

    check_vacant(folder)
    rules = SiteRules.checked(
        false_accept_rate=DEFAULT_FALSE_ACCEPT_RATE,
        time_zone=time_zone or tzlocal.get_localzone_name() or "UTC",
    )
    chosen = named_pack(pack)
    secret = new_passphrase() if passphrase else ""
    try:
        networks = ensure_networks(embedding)
    except EmbeddingUnavailableError as error:
        click.echo(f"Warning: {error}", err=True)
        networks = ensure_networks(embedding=False)
    Verifier(chosen, networks, {})  # refuses a pack that no door could run
    create_site(folder, rules, chosen, networks.folder, secret)
    settings = write_starter_settings(folder)

    click.echo(f"Made the site {folder}, in the time zone {rules.time_zone}.")
    if not networks.has_embedding:
        click.echo(
            "Faces will be matched without the embedding, which is less accurate. "
            "To add it later: `doorward models fetch`, then `doorward rebuild`."
        )
    click.echo("Next: `doorward broker init --host NAME` and `doorward door add NAME`; see docs/install.md.")
    click.echo(
        f"Or try it at this machine: `doorward enrol NAME`, then `doorward-daemon run --config {settings}`."
    )
