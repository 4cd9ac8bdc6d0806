"""Options that several commands share."""

from pathlib import Path

import click

# Spelled out, so that --help need not import scikit-learn. A test holds this to the registry.
FUSION_METHODS = ("default", "bayes", "svm-poly", "svm-gauss", "fisher", "c45", "mlp", "weighted-sum")

manifest_argument = click.argument("manifest", type=click.Path(exists=True, dir_okay=False, path_type=Path))
out_folder_option = click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="Folder for the results."
)
recipe_option = click.option(
    "--recipe",
    type=click.Choice(["default", "paper"]),
    help="Start from this shipped pack. `paper` has the papers' own features and models.",
)
pack_option = click.option(
    "--pack",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Start from this pack instead of a shipped one.",
)
fusion_option = click.option(
    "--fusion", type=click.Choice(FUSION_METHODS), help="Fuse by this method instead of the pack's."
)
no_cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor keep cached features.")
