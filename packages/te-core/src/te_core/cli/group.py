"""The `te` command: finds a command's module, and turns failures into messages."""

from __future__ import annotations

import importlib
import pkgutil
import sqlite3

import click

from te_core import __version__
from te_core.cli import commands
from te_core.cli.app import App, add_common_options
from te_core.model import Refusal
from te_core.text import printable

ALIASES = {"facts": "microskills", "untool": "toolprune"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in self.list_commands(ctx):
            return None
        return add_common_options(importlib.import_module(f"{commands.__name__}.{name}").command)

    def invoke(self, ctx: click.Context) -> object:
        app = ctx.ensure_object(App)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (Refusal, OSError) as error:
            raise click.ClickException(printable(str(error))) from error
        except sqlite3.DatabaseError as error:
            message = f"{app.root.database} cannot be used: {error}. See `te doctor`."
            raise click.ClickException(message) from error
        finally:
            app.close()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="TokenEconomizer")
def te() -> None:
    """Cut what coding agents cost, and see where the money goes."""


add_common_options(te)
