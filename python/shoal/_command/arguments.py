"""The subcommands and their flags."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import shoal
from shoal._choices import DIAMETERS, METHODS, METRICS, NAN_RULES, OPERATORS, SELECTIONS
from shoal._command.lengths import parse_length

_Add = Callable[..., object]

_POINTS = (
    "a row a point: text, - for standard input, Parquet, .npy, HDF5, FITS, LAS, PCD, PLY, .bin, "
    "GeoJSON, GeoPackage or a shapefile"
)
_EDGES = "a row an edge, with any ids: text, - for standard input, Parquet, .npy, HDF5 or .mtx"
_OUTPUT = (
    ".csv, .tsv, .gz, .parquet, .npy, .h5, .fits, .las, .pcd, .ply, or for points .gpkg, .geojson "
    "or .shp (CSV on standard output)"
)

# The input of each, and whether its edge rises.
TRIGGERS = {
    "rising1": (1, True),
    "rising2": (2, True),
    "falling1": (1, False),
    "falling2": (2, False),
}


def _separator(text: str) -> str:
    character = "\t" if text == r"\t" else text
    if len(character) != 1 and text != "spaces":
        raise argparse.ArgumentTypeError(rf"{text!r} is not one character, \t for a tab, or spaces")
    return character


def _at_least(least: int) -> Callable[[str], int]:
    def count(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least}")
        return int(text)

    return count


def _lengths(text: str) -> float | list[float]:
    try:
        return [float(part) for part in text.split(",")] if "," in text else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not lengths between commas") from None


def _size(text: str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([kmgt])(i?)b?", text.lower())
    if not found:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 500MB, 4GB or 1.5GiB")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** (1 + "kmgt".index(found[2])))


def _add_space(add: _Add) -> None:
    add("file", type=Path, metavar="FILE", help=_POINTS)
    add("--columns", metavar="A,B", help="the coordinates' names, numbers from 1, or 2-5 (x,y,z)")
    add(
        "--metric",
        choices=METRICS,
        default=METRICS[0],
        help="geo is degrees and metres; sky, degrees",
    )
    add("--crs", help="of the coordinates, as in EPSG:32633 (the file's own)")
    add("--box", type=_lengths, metavar="L,L", help="periodic lengths, 0 for an open axis")
    add("--groups", metavar="COLUMN", help="rows that differ in it are never neighbours")


def _add_time(add: _Add) -> None:
    add("--time", metavar="COLUMN", help="numbers or dates, in which neighbours are also near")
    add("--time-eps", metavar="SPAN", help="how near: a number, or for dates such as 15min")


def _add_filters(add: _Add) -> None:
    rule = {"action": "append", "default": [], "metavar": "RULE"}
    add("--keep", **rule, help="take only the rows with COLUMN=A,B or COLUMN=LOW:HIGH; repeatable")
    add("--drop", **rule, help="leave such rows out; they come back as noise")


def _add_on_nan(add: _Add) -> None:
    add("--on-nan", choices=NAN_RULES, default="error", help="what a missing coordinate is (error)")


def _add_cluster_outputs(add: _Add) -> None:
    add("--clusters", type=Path, metavar="TABLE", help="write each cluster's size, centre and more")
    add("--outlines", type=Path, metavar="MAP", help="write the same with each cluster's polygon")
    add("--summarize", metavar="A,B", help="add these columns' sums, means and deviations to both")
    add("--oriented", action="store_true", help="add to both a box that turns with the cluster")
    add("--plot", type=Path, metavar="PNG", help="draw the first two coordinates")


def _add_dbscan(add: _Add) -> None:
    add("--eps", type=parse_length, help="how far neighbours may be, as 2.5 or 50m; see shoal eps")
    add("--min-samples", type=int, metavar="M", help="neighbours of a core point (5)")
    add(
        "--linking-length",
        type=parse_length,
        metavar="L",
        help="friends-of-friends, in their place",
    )
    add("--min-cluster-size", type=int, metavar="S", help="drop smaller clusters (1; 2 with L)")
    _add_space(add)
    _add_time(add)
    _add_filters(add)
    add("--weights", metavar="COLUMN", help="what each row counts for; with L, in the table (1)")
    _add_on_nan(add)
    add("--core", action="store_true", help="also add a 'core' column")
    add("--memory", type=_size, metavar="SIZE", help="work in passes within this, as in 4GB (all)")
    _add_cluster_outputs(add)


def _add_hdbscan(add: _Add) -> None:
    add("--min-cluster-size", type=int, default=5, metavar="S", help="the fewest points (5)")
    add("--min-samples", type=int, metavar="M", help="neighbours of a core point (S)")
    add("--method", choices=SELECTIONS, default=SELECTIONS[0], help="leaf gives finer ones (eom)")
    add(
        "--epsilon",
        type=parse_length,
        default=0,
        metavar="E",
        help="undo splits below this distance (0)",
    )
    add("--max-cluster-size", type=int, metavar="S", help="for eom, the most points (any)")
    add("--allow-single-cluster", action="store_true", help="all points may be one cluster")
    _add_space(add)
    _add_filters(add)
    _add_on_nan(add)
    _add_cluster_outputs(add)
    add("--tree", type=Path, metavar="PNG", help="draw the condensed tree")


def _add_eps(add: _Add) -> None:
    add("--min-samples", type=int, metavar="M", help="as it will be for dbscan (5)")
    _add_space(add)
    _add_filters(add)
    _add_on_nan(add)
    add("-o", "--output", type=Path, metavar="OUT", help="write the rows with their 'k_distance'")
    add("--plot", type=Path, metavar="PNG", help="draw the sorted k-distances and the sweep")
    add("--no-sweep", dest="sweep", action="store_false", help="only the knee, which is quicker")


def _add_neighbors(add: _Add) -> None:
    add("--k", type=int, metavar="K", help="list the nearest so many of each point")
    add("--radius", "--eps", type=parse_length, metavar="R", help="list those within this distance")
    _add_space(add)
    _add_time(add)
    add("--queries", type=Path, metavar="FILE", help="the sources are the rows of this file")
    add("--max-neighbors", type=int, metavar="K", help="keep the nearest within R (all)")
    add("--include-self", action="store_true", help="a point is its own neighbour")
    add("--each-pair-once", action="store_true", help="list a pair only from its lower row")
    add("--ids", metavar="COLUMN", help="name the points by it (their rows, from 0)")
    add("--on-nan", choices=NAN_RULES, help="with --k alone, noise skips such rows (error)")


def _add_cells(add: _Add) -> None:
    add("file", type=Path, metavar="FILE", help="of ACTS or TrackML, .tpx3, .t3pa or any table")
    add("--detector", type=Path, metavar="FILE", help="ACTS's digitization JSON, or detectors.csv")
    add("--conditions", type=Path, metavar="JSON", help="traccc's file of shifts")
    add("--hits", type=Path, metavar="FILE", help="TrackML's hits (the file beside the cells)")
    add("--columns", metavar="A,B", help="the channels (channel0,channel1)")
    add("--module", metavar="COLUMN", help="(geometry_id or module, if there is one)")
    add("--value", metavar="COLUMN", help="the activation (value or tot, if there is one)")
    add("--time", metavar="COLUMN", help="(timestamp, time or toa, if there is one)")
    add("--events", metavar="COLUMN", help="cells that differ in it are never joined")
    add("--time-window", type=float, metavar="T", help="join if nearer in time (Timepix: 200 ns)")
    add("--connectivity", type=int, choices=(4, 8), default=8, help="4 joins no corners (8)")
    add("--threshold", type=float, metavar="V", help="drop the cells with at most this value")
    add("--mask", type=Path, metavar="FILE", help="drop hot pixels: a table of x,y, or an image")
    add("--diameter", choices=DIAMETERS, default="channel1", help="how to measure it (channel1)")
    add("--measurements", type=Path, metavar="CSV", help="write the measurements file of ACTS")
    add(
        "--clusters", type=Path, metavar="TABLE", help="write each cluster's place, charge and more"
    )
    add("--plot", type=Path, metavar="PNG", help="draw the centroids and the spectrum of sizes")
    add("--layout", metavar="NAME", help=".tpx3: quad, quad260, or a table of chip,x,y,rotation")
    add("--lateness", type=float, metavar="NS", help=".tpx3: how late a hit may come (1e7: 10 ms)")
    add("--trigger", choices=TRIGGERS, help=".tpx3: edge and input (the first that the file has)")


def _add_graph(add: _Add, cut: float | None) -> None:
    add("file", type=Path, metavar="FILE", help=_EDGES)
    add("--columns", metavar="A,B", help="the ends (source,target, or the first two)")
    add("--score", metavar="COLUMN", help="(score or weight, or the third of three)")
    add(
        "--cut",
        type=float,
        default=cut,
        help=f"keep the edges that score above it ({cut or 'all'})",
    )
    add("--n-nodes", type=int, metavar="N", help="the nodes are 0 to N - 1 (those of the edges)")
    add("--nodes", type=Path, metavar="TABLE", help="write each node's cluster")
    add("--clusters", type=Path, metavar="TABLE", help="write each cluster's number of nodes")


def _add_components(add: _Add) -> None:
    _add_graph(add, None)


def _add_tracks(add: _Add) -> None:
    _add_graph(add, 0.5)
    add("--method", choices=METHODS, default=METHODS[0], help="(components)")
    add("--min-size", type=int, default=3, metavar="S", help="drop shorter tracks (3)")
    add("--hits", type=Path, metavar="FILE", help="a row a node, by hit_id or else from row 0")
    add("--order", metavar="COLUMN", help="of the hits, rising outwards (r, or from x,y,z)")
    add("--walk-min", type=float, default=0.1, metavar="S", help="for the best edge of a hit (0.1)")
    add("--walk-add", type=float, default=0.6, metavar="S", help="for any other edge (0.6)")


def _add_scan(add: _Add) -> None:
    add("file", type=Path, metavar="FILE", help="a table, as for dbscan")
    add("--columns", metavar="A,B", help="what to scan (the only one, or all if unnamed)")
    add("--op", choices=OPERATORS, default="add", help="(add)")
    add("--key", metavar="COLUMN", help="begin again wherever it changes")
    add("--exclusive", action="store_true", help="leave each row out of its own result")
    add("--reverse", action="store_true", help="go from the last row to the first")
    add("--reduce", action="store_true", help="write only the total of each run of the key")


def _add_info(add: _Add) -> None:
    add("--cflags", action="store_true", help="print only a C or C++ compiler's flags")
    add("--libs", action="store_true", help="print only the linker's flags, with the run path")
    add("--cmake-dir", action="store_true", help="print only the folder for CMake's shoal_DIR")


_COMMANDS = {
    "dbscan": (
        _add_dbscan,
        "cluster the rows of a file, and add a 'cluster' column (-1 for noise)",
        "trees.csv --columns east,north --eps 2.5 --min-samples 10 -o stands.csv",
    ),
    "hdbscan": (
        _add_hdbscan,
        "cluster with no eps, and add 'cluster', 'probability' and 'outlier_score' columns",
        "sightings.csv --metric geo --min-cluster-size 20 --tree tree.png -o herds.csv",
    ),
    "eps": (
        _add_eps,
        "suggest an eps, from the knee of the k-distance curve, and show what others give",
        "stops.csv --metric geo --min-samples 10 --plot knee.png",
    ),
    "neighbors": (
        _add_neighbors,
        "list the nearest neighbours, or all within a radius: source, target and distance",
        "wells.csv --k 5 --ids name -o pairs.csv",
    ),
    "cells": (
        _add_cells,
        "join the detector cells that touch, and add a 'cluster' column",
        "cells.csv --detector digi.json --measurements measurements.csv -o labelled.csv",
    ),
    "components": (
        _add_components,
        "find a graph's connected components, and add a 'cluster' column to its edges",
        "links.txt --nodes nodes.csv -o edges.csv",
    ),
    "tracks": (
        _add_tracks,
        "build track candidates from scored edges, and add a 'cluster' column (-1 for none)",
        "edges.csv --hits hits.csv --method walk --nodes tracks.csv -o labelled.csv",
    ),
    "scan": (
        _add_scan,
        "add the running sum, product, minimum or maximum of some columns",
        "trips.csv --columns km --key driver -o totals.csv",
    ),
    "info": (_add_info, "show the version and the processors, or how to build against shoal", ""),
}


def _add_common(parser: argparse.ArgumentParser, name: str) -> None:
    add = parser.add_argument
    if name != "eps":
        add("-o", "--output", type=Path, metavar="OUT", help=_OUTPUT)
    add("--device", default="auto", help="auto, cpu, cuda, cuda:N or cuda:all (auto)")
    add("--threads", type=int, metavar="N", help="the most CPU threads (all)")
    add = parser.add_argument_group("reading").add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="whether there is one (found)")
    add("--separator", type=_separator, metavar="CHAR", help="between cells, or spaces (found)")
    add("--decimal", choices=["point", "comma"], help="the decimal mark (found)")
    add(
        "--skip",
        type=_at_least(0),
        default=0,
        metavar="N",
        help="lines to leave out at the top (0)",
    )
    add("--floats", type=_at_least(3), metavar="N", help="of each point in a .bin file (4)")
    add("--max-columns", type=_at_least(1), default=20_000, metavar="N", help="of text (20000)")
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (utf-8)")
    add("--dataset", metavar="PATH", help="of HDF5; a layer, or a FITS table (the only one)")


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="shoal", description=shoal.__doc__, allow_abbrev=False)
    main.add_argument("--version", action="version", version=f"shoal {shoal.__version__}")
    main.epilog = "example: shoal dbscan points.csv --eps 0.5 -o clusters.csv"
    commands = main.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (add_own, summary, example) in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  shoal {name} {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,  # or every later flag would break someone's abbreviation
        )
        add_own(command.add_argument)
        if name != "info":
            _add_common(command, name)
    return main
