"""The command line. What does the work is imported only once the arguments are known."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import shoal

_KILLED_BY_SIGNAL = 128


def _character(text: str) -> str:
    character = "\t" if text == r"\t" else text
    if len(character) != 1:
        raise argparse.ArgumentTypeError(rf"{text!r} is not one character, or \t for a tab")
    return character


def _subcommand(
    commands: "argparse._SubParsersAction[argparse.ArgumentParser]",
    name: str,
    summary: str,
    example: str,
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  shoal {name} {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # or every later flag would break someone's abbreviation
    )


def _add_dbscan_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="a CSV table or a .npy array, a row a point")
    add("--eps", type=float, required=True, help="the greatest distance between neighbours")
    add("--min-samples", type=int, default=5, metavar="M", help="neighbours of a core point (5)")
    add("--min-cluster-size", type=int, default=1, metavar="S", help="drop smaller clusters (1)")
    add("--columns", metavar="A,B", help="the coordinates' names, or numbers from 1 (x,y,z)")
    add("-o", "--output", type=Path, metavar="OUT", help=".csv or .npy (CSV on standard output)")
    add("--plot", type=Path, metavar="PNG", help="draw the first two coordinates")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N (auto)")
    add("--threads", type=int, metavar="N", help="the most CPU threads (all)")
    add = parser.add_argument_group("CSV input").add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether there is one (found)")
    add("--separator", type=_character, metavar="CHAR", help="what stands between cells (found)")
    add("--decimal", choices=["point", "comma"], help="the decimal mark (found)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (utf-8)")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="shoal", description=shoal.__doc__, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"shoal {shoal.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_dbscan_arguments(
        _subcommand(
            commands,
            "dbscan",
            "cluster the rows of a file, and add a 'cluster' column (-1 for noise)",
            "trees.csv --columns east,north --eps 2.5 --min-samples 10 -o stands.csv",
        )
    )
    _subcommand(commands, "info", "show the version, the CPU's features and the GPUs", "")
    return parser


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or type(error).__name__


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        import_module(f"shoal._command.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return _KILLED_BY_SIGNAL + signal.SIGPIPE
    except KeyboardInterrupt:
        return _KILLED_BY_SIGNAL + signal.SIGINT
    except (ValueError, TypeError, OSError, MemoryError, RuntimeError) as error:
        print(f"shoal: {_describe(error)}", file=sys.stderr)
        return 1
    return 0
