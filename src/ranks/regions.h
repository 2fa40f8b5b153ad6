/* Space, cut into a box for each rank.
 *
 * The ranks from `first` on, `count` of them, are halved by cuts[first + count / 2]. */
#pragma once

#include "dbscan/grid/state.h"
#include "ranks/team.h"

typedef struct cut {
    int32_t axis;
    double low, at, high; /* the lower ranks have what is below `at` */
} cut;

typedef struct region {
    double low[GRID_MAX_AXES], high[GRID_MAX_AXES];
} region;

typedef struct region_map {
    cut *cuts;
    int ranks;
    region own;
    distance_rule rule;
    double margin; /* no neighbours differ by more along one axis */
} region_map;

/* Collective. `map` has its rule and margin, and gets the same cuts on every rank. */
bool shoal_cut_space(rank_team *team, const input_points *points, region_map *map);

/* `ranks` has room for all. Returns the number of those in reach, the point's owner included. */
int shoal_ranks_in_reach(const region_map *map, const input_points *points, int32_t row,
                         int32_t *ranks);

SHOAL_FN int32_t owner_of(const region_map *map, const input_points *points, int32_t row) {
    int32_t first = 0;
    for (int32_t count = map->ranks; count > 1;) {
        const int32_t half = count / 2;
        const cut *next = &map->cuts[first + half];
        const bool is_above = input_value(points, row, next->axis) >= next->at;
        first += choose(is_above, half, 0);
        count = half + (count & is_above);
    }
    return first;
}

/* For a point of this rank's region. */
SHOAL_FN bool is_near_edge(const region_map *map, const input_points *points, int32_t row) {
    bool is_near = false;
    for (int axis = 0; axis < points->dimensions && axis < GRID_MAX_AXES; axis++) {
        const double value = input_value(points, row, axis);
        is_near |= (value - map->own.low[axis] <= map->margin) |
                   (map->own.high[axis] - value <= map->margin);
    }
    return is_near;
}
