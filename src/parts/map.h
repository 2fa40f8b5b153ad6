/* Space, cut into a box for each part.
 *
 * The parts from `first` on, `count` of them, are halved by cuts[first + count / 2]. */
#pragma once

#include "space/distance.h"

enum { SPACE_AXES = 3, GROUP_AXIS = SPACE_AXES, MAP_AXES };

/* Where a point lies: wrapped into its box or as a unit vector, and its group as a further axis. */
typedef struct spot {
    double at[MAP_AXES];
} spot;

typedef struct cut {
    int64_t axis;
    double low, at, high; /* the lower parts have what is below `at` */
} cut;

typedef struct part_map {
    const cut *cuts; /* as many as parts; the first cuts nothing */
    int32_t parts, depth;
    double periods[MAP_AXES]; /* infinite for an open axis */
    /* The most by which neighbours differ along each axis, and the width of a halo. Both are
     * negative for the groups. */
    double margins[MAP_AXES], halos[MAP_AXES];
} part_map;

/* What a copy of a point is to the part that holds it. */
typedef enum copy_role {
    INTERIOR, /* the part owns it, and no other has a copy */
    SHARED,   /* the part owns it */
    GHOST,    /* another part owns it, but all its neighbours that matter are here too */
    FAR_GHOST /* it is here only to be counted by ghosts */
} copy_role;

SHOAL_HOST_FN bool is_owned(uint8_t role) {
    return role <= SHARED;
}

typedef struct point_copy {
    int32_t part;
    copy_role role;
} point_copy;

#define NO_PART INT32_MAX

/* Every point takes the same number of steps. Those past its box stay there. */
SHOAL_FN point_copy owned_copy(const part_map *map, const spot *p) {
    int32_t first = 0, count = map->parts;
    bool is_shared = false;
    for (int step = 0; step < map->depth; step++) {
        const int32_t half = count / 2;
        const cut *next = &map->cuts[first + half];
        const double value = p->at[next->axis];
        const bool is_above = value >= next->at;
        is_shared |= fabs(value - next->at) <= map->halos[next->axis];
        first += choose(is_above, half, 0);
        count = half + (count & is_above);
    }
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        if (map->periods[axis] < INFINITY)
            is_shared |= (p->at[axis] <= map->halos[axis]) |
                         (map->periods[axis] - p->at[axis] <= map->halos[axis]);
    const point_copy copy = {first, is_shared ? SHARED : INTERIOR};
    return copy;
}

/* What a point is to the parts between `low` and `high` on one axis, or -1 if it is nothing. */
SHOAL_FN int role_along(const part_map *map, int64_t axis, double value, double low, double high) {
    if (value >= low && (value < high || high == DBL_MAX))
        return SHARED;
    const double gap = low < high ? gap_along(map->periods[axis], value, low, high) : INFINITY;
    return gap <= map->margins[axis] ? GHOST : gap <= map->halos[axis] ? FAR_GHOST : -1;
}

/* A shared point's copy in the lowest part from `least` up to `end`, or else NO_PART. */
SHOAL_RARE_FN point_copy next_copy(const part_map *map, const spot *p, int32_t least, int32_t end) {
    enum { MAX_DEPTH = 32 };
    struct {
        int32_t first, count;
        int role;
    } waiting[MAX_DEPTH];
    waiting[0].first = 0;
    waiting[0].count = map->parts;
    waiting[0].role = SHARED;
    for (int depth = least < end; depth > 0;) {
        depth--;
        const int32_t first = waiting[depth].first, count = waiting[depth].count, half = count / 2;
        const int role = waiting[depth].role;
        if (count == 1) {
            const point_copy found = {first, (copy_role)role};
            return found;
        }
        const cut *next = &map->cuts[first + half];
        for (int is_upper = first + half < end; is_upper >= (first + half <= least); is_upper--) {
            const int along =
                role_along(map, next->axis, p->at[next->axis], is_upper ? next->at : next->low,
                           is_upper ? next->high : next->at);
            waiting[depth].first = is_upper ? first + half : first;
            waiting[depth].count = is_upper ? count - half : half;
            waiting[depth].role = SHOAL_MAX(role, along);
            depth += along >= 0;
        }
    }
    const point_copy none = {NO_PART, FAR_GHOST};
    return none;
}
