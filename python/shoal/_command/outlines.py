"""A polygon around each cluster, through shapely and pyproj. Angles are in degrees."""

import numpy as np

from shoal._files.support import library
from shoal._files.tables import Values

_THINNEST = 1e-9  # a hull whose area is less than this share of its perimeter's square is a line
_SLACK = 0.005  # of a hull's reach: its margin on the sphere, where edges bend
_LEAST_SLACK = 1e-10
_CORNER_STEPS = 4
_WIDE = 60  # from this reach on, the projection itself bends edges much


def _hulls(places: Values, rows: Values, margin: float) -> Values:
    """Convex. Those with no area are widened by the margin."""
    shapely = library("shapely", "--outlines")
    # A line through the points needs no object for each, but it does need two.
    firsts = np.flatnonzero(np.diff(rows, prepend=-1))
    lines = shapely.linestrings(
        np.insert(places, firsts, places[firsts], axis=0),
        indices=np.insert(rows, firsts, rows[firsts]),
    )
    hulls: Values = shapely.convex_hull(lines)
    has_area = shapely.area(hulls) > _THINNEST * shapely.length(hulls) ** 2
    hulls[~has_area] = shapely.buffer(hulls[~has_area], margin, quad_segs=_CORNER_STEPS)
    return hulls


def on_plane(places: Values, rows: Values, margin: float) -> Values:
    """`rows` ascends from 0, and gives each point's cluster."""
    least = 1024 * float(np.spacing(abs(places).max()))  # or the margin would be rounded away
    return _hulls(places, rows, max(margin, least, _LEAST_SLACK))


def _cut_to_world(ring: Values, has_north: bool, has_south: bool) -> object:
    """What a ring of longitudes and latitudes encloses, in parts between -180 and 180."""
    shapely = library("shapely", "--outlines")
    world = shapely.box(-180, -90, 180, 90)
    ring = np.column_stack([np.unwrap(ring[:, 0], period=360), ring[:, 1]])
    turn = 360 * round((ring[-1, 0] - ring[0, 0]) / 360)
    if turn:  # around a pole; several turns in a row leave no seam inside the world
        pole = 90 if has_north or (not has_south and ring[:, 1].mean() > 0) else -90
        edge = np.concatenate([ring[:-1] + np.array([k * turn, 0]) for k in range(-3, 3)])
        copies = [np.r_[edge, [[edge[-1, 0], pole], [edge[0, 0], pole]]]]
    else:
        copies = [ring + np.array([shift, 0]) for shift in (-360, 0, 360)]
    inside = shapely.union_all([shapely.make_valid(shapely.Polygon(own)) for own in copies])
    is_outside = has_north and has_south and not turn
    cut = shapely.difference(world, inside) if is_outside else shapely.intersection(world, inside)
    parts = shapely.get_parts(cut)
    return shapely.multipolygons(parts[shapely.area(parts) > 0])


def on_sphere(places: Values, rows: Values, centres: Values, margin: float) -> Values:
    """Each hull is taken in the azimuthal equidistant projection about its cluster's centre."""
    shapely = library("shapely", "--outlines")
    sphere = library("pyproj", "--outlines").Geod(a=180 / np.pi, f=0)
    bearings, _, arcs = sphere.inv(*centres[rows].T, *places.T)
    flat = arcs[:, None] * np.column_stack(
        [np.sin(np.radians(bearings)), np.cos(np.radians(bearings))]
    )
    hulls = _hulls(flat, rows, max(margin, _LEAST_SLACK))
    reach = shapely.hausdorff_distance(hulls, shapely.Point(0, 0))
    slack = np.maximum(_SLACK * reach, _LEAST_SLACK)
    hulls = shapely.buffer(hulls, slack, quad_segs=1)
    if (is_whole := reach + slack >= 180).any():  # past the antipode the projection overlaps
        hulls[is_whole] = shapely.Point(0, 0).buffer(1)

    # A straight edge of length s, at a distance d from a pole, strays by about s * s / (8 * d).
    north, south = (shapely.points(0 * reach, pole - centres[:, 1]) for pole in (90, -90))
    rings = shapely.get_exterior_ring(hulls)
    clearance = np.minimum(shapely.distance(rings, north), shapely.distance(rings, south))
    steps = np.where(reach > _WIDE, slack / 4, np.maximum(slack / 2, np.sqrt(slack * clearance)))
    flat, owners = shapely.get_coordinates(shapely.segmentize(rings, steps), return_index=True)
    east, up, _ = sphere.fwd(*centres[owners].T, np.degrees(np.arctan2(*flat.T)), np.hypot(*flat.T))
    rings = shapely.linearrings(east, up, indices=owners)

    outlines: Values = shapely.polygons(rings)
    west, _, far_east, _ = shapely.bounds(rings).T
    has_north, has_south = shapely.contains(hulls, north), shapely.contains(hulls, south)
    is_cut = (far_east - west >= 180) | has_north | has_south
    for row in np.flatnonzero(is_cut | ~shapely.is_valid(outlines)):
        ring = shapely.get_coordinates(rings[row])
        outlines[row] = _cut_to_world(ring, has_north[row], has_south[row])
    outlines[is_whole] = shapely.box(-180, -90, 180, 90)
    return outlines
