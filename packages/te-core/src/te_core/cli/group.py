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
SECTIONS = {
    "See what was spent": "report session limits savings export",
    "Spend less": "tune simulate config toolprune hello run watch experiment",
    "Set up and look after te": "setup status doctor sync history repos worker uninstall",
    "What te has learned": "microskills playbooks loopguard repomap explore",
    "During a session": "context checkpoint recall expand compact statusline",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return sorted(name for name in names if not name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in self.list_commands(ctx):
            return None
        return add_common_options(importlib.import_module(f"{commands.__name__}.{name}").command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """By section. A command that `SECTIONS` does not name comes last."""
        found = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        left = {name: command for name, command in found.items() if command and not command.hidden}
        width = max(map(len, left))
        for title, names in (*SECTIONS.items(), ("Other commands", " ".join(left))):
            rows = [
                (name.ljust(width), left.pop(name).get_short_help_str(200))
                for name in names.split()
                if name in left
            ]
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)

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


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="TokenEconomizer")
@click.pass_context
def te(context: click.Context) -> None:
    """Cut what coding agents cost, and see where the money goes.

    With no command, one screen shows what was spent, why, and the best next step.
    """
    if context.invoked_subcommand is None:
        from te_core.cli.commands.report import first_screen

        first_screen(context.ensure_object(App))


add_common_options(te)
