/* The way of a box of queries through the tree. Its tests are the contract's own, on the nearest
 * and the furthest corners, and rounding is monotonic, so they hold for all points between those.
 *
 * A block of 32 is spread over the lanes, and each takes OWN of it: one on a GPU, and on a CPU all,
 * in loops that the compiler turns into vectors. */
#pragma once

#include "dbscan/bulk/state.h"
#include "neighbors/walk/query.h"

enum { OWN = FAN / LANES };

/* Kernels are compiled for a few of these. Spare axes are zero. */
typedef struct bulk_shape {
    int axes;
    shoal_metric metric;
    bool is_plain; /* see is_plain_family */
} bulk_shape;

typedef struct query_box {
    double lower[MOST_HELD_AXES], upper[MOST_HELD_AXES];
    range allowed; /* the places of its group */
} query_box;

/* What each of a box's queries has for sure, and what it may yet gain and lose. */
typedef struct unit_bounds {
    int64_t sure;
    unit_totals doubtful;
    int64_t terms; /* at least the number of its neighbours */
} unit_bounds;

typedef struct node_sweep {
    bool enters_all; /* also the nodes that are wholly in reach */
    int level;
    int32_t family;
    /* On each level, those that are partly in reach and yet to be taken. They are apart, so that
     * the rest stays in registers. */
    uint32_t *children;
} node_sweep;

SHOAL_FN int32_t own_member(int k) {
    return own_lane() + k;
}

/* A lane's share of a block of the tree. `is_wide` is a constant, and says that it is in float64.
 */
#ifdef __CUDACC__

typedef struct held_block {
    __align__(16) float narrow[MOST_HELD_AXES];
    __align__(16) double wide[MOST_HELD_AXES];
} held_block;

SHOAL_FN held_block hold_block(const point_tree *tree, bulk_shape shape, bool is_wide,
                               const void *values, int64_t block) {
    const int32_t axes =
        shape.is_plain && shape.axes == FEW_AXES ? 1 << WIDE_CHUNK_BITS : tree->axes;
    const double2 *wide = (const double2 *)values + block * axes * (FAN / 2) + own_lane();
    const float4 *narrow = (const float4 *)values + block * axes * (FAN / 4) + own_lane();
    held_block held = {};
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis += 2) {
        if (axis >= shape.axes || (axis > 0 && axis >= axes))
            continue;
        if (is_wide)
            *(double2 *)(held.wide + axis) = __ldg(wide + axis / 2 * FAN);
        else if (axis == 0 && !shape.is_plain && tree->axes == 2)
            *(float2 *)held.narrow = __ldg((const float2 *)values + block * FAN + own_lane());
        /* The compiler would reuse the register of a spare axis, and so wait for the load. */
        else if (shape.is_plain && shape.axes == FEW_AXES && axis == 0)
            *(float2 *)held.narrow = __ldg((const float2 *)narrow);
        else if (shape.is_plain && shape.axes == FEW_AXES)
            held.narrow[2] = __ldg(&narrow->z);
        else if (axis % 4 == 0)
            *(float4 *)(held.narrow + axis) = __ldg(narrow + axis / 4 * FAN);
    }
    return held;
}

#define narrow_value(held, axis, k) (held).narrow[axis]
#define wide_value(held, axis, k) (held).wide[axis]

#else

/* A spare axis is at a block of zeros. */
typedef struct held_block {
    const void *axes[MOST_HELD_AXES];
} held_block;

SHOAL_FN held_block hold_block(const point_tree *tree, bulk_shape shape, bool is_wide,
                               const void *values, int64_t block) {
    static const char zeros[FAN * sizeof(double)] __attribute__((aligned(sizeof(double))));
    const int64_t bytes = FAN * (int64_t)(is_wide ? sizeof(double) : sizeof(float));
    held_block held;
    for (int axis = 0; axis < shape.axes; axis++)
        held.axes[axis] =
            axis < tree->axes ? (const char *)values + (block * tree->axes + axis) * bytes : zeros;
    return held;
}

#define narrow_value(held, axis, k) ((const float *)(held).axes[axis])[k]
#define wide_value(held, axis, k) ((const double *)(held).axes[axis])[k]

#endif

#define held_value(held, is_wide, axis, k)                                                         \
    ((is_wide) ? wide_value(held, axis, k) : (double)narrow_value(held, axis, k))

SHOAL_FN range places_under(const point_tree *tree, int level, int32_t node) {
    const int shift = FAN_BITS * (level + 1);
    const int64_t count = tree->points.input.count;
    const range places = {(int32_t)SHOAL_MIN((int64_t)node << shift, count),
                          (int32_t)SHOAL_MIN(((int64_t)node + 1) << shift, count)};
    return places;
}

/* The members of a block whose numbers lie from `begin` to before `end`. */
SHOAL_FN uint32_t members_between(int32_t block, int32_t begin, int32_t end) {
    return low_bits(SHOAL_MIN(SHOAL_MAX(end - block * FAN, 0), FAN)) &
           ~low_bits(SHOAL_MIN(SHOAL_MAX(begin - block * FAN, 0), FAN));
}

/* The members of a family that have a point in reach of some query, and those that have all in
 * reach of every query. */
typedef struct family_reach {
    uint32_t partly, wholly;
} family_reach;

SHOAL_FN family_reach reach_of_family(const search_state *search, bulk_shape shape, bool is_wide,
                                      const query_box *around, int level, int32_t family) {
    const point_tree *tree = &search->tree;
    const int64_t block = 2 * (int64_t)(tree->first_family[level] + family);
    const held_block lows = hold_block(tree, shape, is_wide, tree->boxes, block),
                     highs = hold_block(tree, shape, is_wide, tree->boxes, block + 1);
    double nearest[OWN] = {0}, furthest[OWN] = {0};
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++) {
        if (axis >= shape.axes)
            break;
        const double lower = around->lower[axis], upper = around->upper[axis];
        for (int k = 0; k < OWN; k++) {
            const double low = held_value(lows, is_wide, axis, k),
                         high = held_value(highs, is_wide, axis, k);
            const double gap = SHOAL_MAX(low - upper, lower - high);
            nearest[k] = add_difference(shape.metric, nearest[k], SHOAL_MAX(gap, 0.0));
            furthest[k] =
                add_difference(shape.metric, furthest[k], SHOAL_MAX(high - lower, upper - low));
        }
    }
    uint32_t near = 0, inside = 0;
    for (int k = 0; k < OWN; k++) {
        near |= lanes_where(nearest[k] <= search->bound) << k;
        inside |= lanes_where(furthest[k] <= search->bound) << k;
    }
    const int shift = FAN_BITS * (level + 1);
    const int32_t begin = around->allowed.begin, last = around->allowed.end - 1;
    const int32_t first_met = begin >> shift, last_met = last >> shift;
    const bool is_cut_below = first_met << shift != begin;
    const bool is_cut_above =
        (last + 1) >> shift == last_met && last + 1 < tree->points.input.count;
    const family_reach found = {
        near & members_between(family, first_met, last_met + 1),
        inside & members_between(family, first_met + is_cut_below, last_met + !is_cut_above)};
    return found;
}

/* Adds the nodes that are wholly in reach, and on the lowest level those that are partly so. */
SHOAL_FN void add_family(const bulk_state *state, const node_sweep *sweep, family_reach found,
                         unit_bounds *bounds) {
    const point_tree *tree = &state->search.tree;
    const uint32_t counted = sweep->level == 0 ? found.partly : found.wholly;
    for (uint32_t left = counted >> own_lane() & low_bits(OWN); left; left &= left - 1) {
        const int member = own_member(lowest_bit(left));
        const int32_t node = sweep->family * FAN + member;
        const unit_totals totals = state->totals[node_index(tree, sweep->level, node)];
        const range places = places_under(tree, sweep->level, node);
        const int64_t whole = found.wholly >> member & 1;
        bounds->sure += whole * (totals.gain + totals.loss);
        bounds->doubtful.gain += (1 - whole) * totals.gain;
        bounds->doubtful.loss += (1 - whole) * totals.loss;
        bounds->terms += places.end - places.begin;
    }
}

/* It begins above the top level. */
SHOAL_FN node_sweep begin_sweep(const bulk_state *state, bool enters_all,
                                uint32_t children[MAX_TREE_LEVELS]) {
    children[0] = 0; /* leaves are handed out, and never wait */
    node_sweep sweep = {enters_all, state->search.tree.levels, 0, children};
    return sweep;
}

/* The next family of leaves that has some partly in reach, which it returns, or 0 after the last.
 * If `bounds` is given, each lane adds its share of the nodes on the way. */
SHOAL_FN uint32_t next_leaves(const bulk_state *state, bulk_shape shape, const query_box *around,
                              node_sweep *sweep, unit_bounds *bounds) {
    const int top = state->search.tree.levels - 1;
    for (;;) {
        if (sweep->level <= top) {
            for (; sweep->level < top && !sweep->children[sweep->level]; sweep->level++)
                sweep->family >>= FAN_BITS;
            const uint32_t children = sweep->children[sweep->level];
            if (!children)
                return 0;
            sweep->children[sweep->level] = children & (children - 1);
            sweep->family = sweep->family * FAN + lowest_bit(children);
        }
        sweep->level--;
        const family_reach found =
            state->search.tree.points.input.is_float64
                ? reach_of_family(&state->search, shape, true, around, sweep->level, sweep->family)
                : reach_of_family(&state->search, shape, false, around, sweep->level,
                                  sweep->family);
        const uint32_t entered = sweep->enters_all ? found.partly : found.partly & ~found.wholly;
        if (bounds)
            add_family(state, sweep, found, bounds);
        if (sweep->level > 0)
            sweep->children[sweep->level] = entered;
        else if (entered)
            return entered;
    }
}

typedef struct leaf_family {
    int32_t family;
    uint32_t leaves;
} leaf_family;

enum { NOTED_FAMILIES = 64 };

/* What next_leaves gave, which spares a second sweep the way through the tree if all of it fits. */
typedef struct family_notes {
    int32_t count;
    leaf_family first[NOTED_FAMILIES];
} family_notes;

SHOAL_FN unit_bounds bounds_by_nodes(const bulk_state *state, bulk_shape shape,
                                     const query_box *around, family_notes *notes) {
    unit_bounds own = {0, {0, 0}, 0};
    uint32_t children[MAX_TREE_LEVELS];
    node_sweep sweep = begin_sweep(state, false, children);
    int32_t count = 0;
    for (uint32_t leaves; (leaves = next_leaves(state, shape, around, &sweep, &own)) != 0;
         count++) {
        const leaf_family found = {sweep.family, leaves};
        if (own_lane() == 0 && count < NOTED_FAMILIES)
            notes->first[count] = found;
    }
    if (own_lane() == 0)
        notes->count = count;
    gather_lanes();
    const unit_bounds all = {
        wide_sum_of_lanes(own.sure),
        {wide_sum_of_lanes(own.doubtful.gain), wide_sum_of_lanes(own.doubtful.loss)},
        state->units ? wide_sum_of_lanes(own.terms) : 0};
    return all;
}
