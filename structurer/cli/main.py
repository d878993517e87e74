"""The `structurer` command: its sub-commands, and how it ends."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from structurer.cli.output import note
from structurer.errors import StructurerError, did_you_mean, naming_flags

_MODULE_OF_COMMAND = {
    "add": "update",
    "apply": "update",
    "build": "build",
    "demo": "build",
    "evaluate": "evaluate",
    "export": "export",
    "judge": "evaluate",
    "remove": "update",
    "report": "serve",
    "search": "search",
    "serve": "serve",
    "show": "tags",
    "tags": "tags",
    "xpath": "query",
    "xquery": "query",
}
"""Each module has a Typer named COMMAND_app."""
_STYLE: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}


class _LazyCommands(TyperGroup):
    """Imports only the command that runs, so that a search does not pay for numba or a web server."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            ctx.fail(f"No such command {cmd_name!r}.{did_you_mean(cmd_name, names)}")
        own: typer.Typer = getattr(import_module(f"structurer.cli.{_MODULE_OF_COMMAND[cmd_name]}"), f"{cmd_name}_app")
        holder = typer.Typer(**_STYLE)
        # A Typer with several commands is a group of sub-commands.
        holder.add_typer(own, name=cmd_name if len(own.registered_commands) > 1 else None, no_args_is_help=True)
        return typer.main.get_group(holder).commands[cmd_name]


app = typer.Typer(cls=_LazyCommands, no_args_is_help=True, pretty_exceptions_enable=False, **_STYLE)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"structurer {version('structurer')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find the hidden fields of raw texts, write them as XML, and search inside them."""


def main() -> None:
    # Being told to stop unwinds as Ctrl-C does, so that unfinished work is cleared away.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Looking for cycles among all that was imported would add a tenth to a short command.
    atexit.register(gc.freeze)
    gc.set_threshold(20_000)  # And looking among each few hundred new objects would add as much to a long one.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    execute(sys.argv[1:])


@naming_flags()
def execute(arguments: list[str]) -> None:
    """Run one command, and exit with its status."""
    try:
        try:
            # Given its arguments, Typer does not expand `*` and `$` in them on Windows.
            app(arguments)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        sys.stdout = io.StringIO()
        sys.exit(1)
    except StructurerError as error:
        note(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        note(f"Error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
        sys.exit(1)
