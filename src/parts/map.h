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

typedef struct region {
    double low[MAP_AXES], high[MAP_AXES];
} region;

typedef struct part_map {
    const cut *cuts; /* as many as parts; the first cuts nothing */
    int32_t parts, depth;
    bool is_periodic;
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

/* A point's owner is twice its part, plus one if it is shared. It fits 16 bits. */
enum { MOST_PARTS = (1 << 15) - 1, NO_OWNER = 2 * MOST_PARTS };

/* The parts among which a point's owner is, on its way down the cuts. */
typedef struct descent {
    uint32_t first, count, is_shared;
} descent;

/* Every point takes `depth` steps. Those past its box stay there. */
SHOAL_FN descent descend(const part_map *map, descent way, const spot *p) {
    const uint32_t half = way.count / 2;
    const cut *next = &map->cuts[way.first + half];
    const double value = p->at[next->axis];
    const uint32_t is_above = value >= next->at;
    way.is_shared |= fabs(value - next->at) <= map->halos[next->axis];
    way.first += half & -is_above;
    way.count = half + (way.count & is_above);
    return way;
}

SHOAL_FN uint32_t owner_after(const part_map *map, descent way, const spot *p) {
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        if (map->is_periodic && map->periods[axis] < INFINITY)
            way.is_shared |= (p->at[axis] <= map->halos[axis]) |
                             (map->periods[axis] - p->at[axis] <= map->halos[axis]);
    return 2 * way.first + way.is_shared;
}

SHOAL_FN bool is_near_region(const part_map *map, const region *box, const spot *p) {
    bool is_near =
        (p->at[GROUP_AXIS] >= box->low[GROUP_AXIS]) & (p->at[GROUP_AXIS] <= box->high[GROUP_AXIS]);
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        is_near &= gap_along(map->is_periodic ? map->periods[axis] : INFINITY, p->at[axis],
                             box->low[axis], box->high[axis]) <= map->halos[axis];
    return is_near;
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
