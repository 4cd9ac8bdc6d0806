"""What both commands share: one thread for the numerics, and errors without tracebacks."""

import importlib
import os
import pkgutil
import pwd
from contextlib import suppress

import click

from doorward.errors import DoorwardError


def user_name() -> str:
    """Who runs this command, for the audit logs. In a container, the user may have only a number."""
    name = str(os.getuid())
    with suppress(KeyError):
        name = pwd.getpwuid(os.getuid()).pw_name
    return os.environ.get("SUDO_USER", name)


class PackageGroup(click.Group):
    """A group whose commands are the `command` of each module in a package, loaded when asked for."""

    def __init__(self, package: str, summary: str) -> None:
        super().__init__(help=summary, context_settings={"help_option_names": ["-h", "--help"]})
        self._package = package
        click.version_option(package_name="doorward")(self)

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(importlib.import_module(self._package).__path__)
        return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # BLAS reads these when numpy is first imported, and child processes inherit them.
        for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ[variable] = "1"
        if cmd_name not in self.list_commands(ctx):
            return None
        module = importlib.import_module(f"{self._package}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except DoorwardError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}.") from error
