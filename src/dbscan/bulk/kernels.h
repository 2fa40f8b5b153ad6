/* The kernels of state.h. */
#pragma once

#include "dbscan/bulk/meet.h"

/* In units of eps. The queries of a wider box have few candidates in common, and go one by one. */
#define WIDEST_RADIUS 4.0F

SHOAL_FN int128 weight_of_place(const bulk_state *state, int32_t place) {
    const point_set *points = &state->search.tree.points;
    return weight_at(&state->weighing, &points->input.weights, row_at(points, place));
}

SHOAL_FN void round_weight(const bulk_state *state, int32_t place) {
    const bool is_point = place < state->search.tree.points.input.count;
    state->units[place] =
        is_point ? (int32_t)(weight_of_place(state, place) >> state->unit_shift) : 0;
}

SHOAL_FN void total_node(const bulk_state *state, int32_t node) {
    const point_tree *tree = &state->search.tree;
    const int level = state->level;
    unit_totals totals = {0, 0};
    for (int k = 0; k < children_of(tree, level, node); k++) {
        const int32_t child = node * FAN + k,
                      units = state->units && level == 0 ? state->units[child] : 1;
        const unit_totals of_point = {SHOAL_MAX(units, 0), SHOAL_MIN(units, 0)};
        const unit_totals own =
            level ? state->totals[node_index(tree, level - 1, child)] : of_point;
        totals.gain += own.gain;
        totals.loss += own.loss;
    }
    state->totals[node_index(tree, level, node)] = totals;
}

SHOAL_FN query_box box_of_queries(const point_tree *tree, bulk_shape shape, int32_t leaf,
                                  uint32_t members, range allowed) {
    const block_layout layout = layout_of_tree(tree);
    query_box around = {{0}, {0}, allowed};
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++) {
        if (axis >= shape.axes || axis >= tree->points.input.dimensions)
            break;
        double lower = INFINITY, upper = -INFINITY;
        for (uint32_t left = members >> own_lane() & low_bits(OWN); left; left &= left - 1) {
            const int64_t at = point_offset(layout, leaf * FAN + own_member(lowest_bit(left))) +
                               axis_offset(layout, axis);
            const double value =
                stored_value(tree->points.leaves, tree->points.input.is_float64, at);
            lower = SHOAL_MIN(lower, value);
            upper = SHOAL_MAX(upper, value);
        }
        around.lower[axis] = least_of_all(lower);
        around.upper[axis] = -least_of_all(-upper);
    }
    return around;
}

/* Of a batch's members, those that are core for sure, and those that may be. */
typedef struct core_masks {
    uint32_t sure, possible;
} core_masks;

SHOAL_FN core_masks masks_by(const bulk_state *state, const query_batch *batch,
                             unit_bounds bounds) {
    const int64_t suffices = state->enough - bounds.sure - bounds.doubtful.loss;
    const int64_t may_suffice = state->enough - bounds.sure - bounds.doubtful.gain - bounds.terms;
    uint32_t sure = 0, possible = 0;
    for (int k = 0; k < OWN; k++) {
        sure |= lanes_where(batch->sums[k] >= suffices) << k;
        possible |= lanes_where(batch->sums[k] >= may_suffice) << k;
    }
    const core_masks masks = {sure & batch->members, possible & batch->members};
    return masks;
}

/* What the lanes share. Short of registers for the box and its frame, a GPU's compiler would
 * compute the frame anew for every leaf. */
typedef struct batch_memory {
    candidate_list list;
    local_frame frame;
    query_box around;
    family_notes notes;
} batch_memory;

typedef struct point_sweep {
    node_sweep nodes;
    int32_t families; /* that were taken from the notes */
    leaf_family left; /* to be sifted */
    int listed;
    unit_bounds bounds;
} point_sweep;

/* Returns false after the last. */
SHOAL_FN bool take_family(const bulk_state *state, bulk_shape shape, const batch_memory *memory,
                          point_sweep *sweep) {
    if (memory->notes.count > NOTED_FAMILIES) {
        sweep->left.leaves = next_leaves(state, shape, &memory->around, &sweep->nodes, NULL);
        sweep->left.family = sweep->nodes.family;
    } else if (sweep->families < memory->notes.count) {
        sweep->left = memory->notes.first[sweep->families++];
    }
    return sweep->left.leaves != 0;
}

/* Settles the family's leaves, until the list is full. Unless it lists them, their candidates stay
 * doubtful. */
SHOAL_FN void sift_leaves(const bulk_state *state, bulk_shape shape, batch_memory *memory,
                          bool lists, point_sweep *sweep) {
    do {
        const int32_t leaf = sweep->left.family * FAN + lowest_bit(sweep->left.leaves);
        local_block block;
        load_block(&state->search, shape, &memory->frame, leaf, &block);
        const family_reach found =
            reach_of_leaf(shape, &memory->frame, memory->around.allowed, leaf, &block);
        const uint32_t candidates = found.partly & ~found.wholly;
        settle_leaf(state, leaf, found.wholly, lists ? 0 : candidates, &sweep->bounds);
        if (lists) {
            list_candidates(state, shape, leaf, &block, candidates, &memory->list, sweep->listed);
            sweep->listed += count_bits(candidates);
        }
        sweep->left.leaves &= sweep->left.leaves - 1;
    } while (sweep->left.leaves && !is_full(shape, sweep->listed));
}

/* The same for a plain family. Each leaf is loaded while the one before it is sifted. */
SHOAL_FN void sift_plain_leaves(const bulk_state *state, bulk_shape shape, batch_memory *memory,
                                point_sweep *sweep) {
    const point_tree *tree = &state->search.tree;
    const local_frame frame = memory->frame;
    const int32_t first_leaf = sweep->left.family * FAN;
    int32_t next = first_leaf + lowest_bit(sweep->left.leaves), inside = 0, sifted = 0;
    held_block ahead = hold_leaf(tree, shape, false, next);
    do {
        const int32_t leaf = next;
        const held_block held = ahead;
        sweep->left.leaves &= sweep->left.leaves - 1;
        next = sweep->left.leaves ? first_leaf + lowest_bit(sweep->left.leaves) : leaf;
        ahead = hold_leaf(tree, shape, false, next);
        local_block block;
        move_block(shape, false, true, &frame, held, &block);
        const family_reach found =
            reach_of_leaf(shape, &frame, memory->around.allowed, leaf, &block);
        const uint32_t candidates = found.partly & ~found.wholly;
        list_candidates(state, shape, leaf, &block, candidates, &memory->list, sweep->listed);
        sweep->listed += count_bits(candidates);
        inside += count_bits(found.wholly);
        sifted += FAN;
    } while (sweep->left.leaves && !is_full(shape, sweep->listed));
    sweep->bounds.sure += inside;
    sweep->bounds.doubtful.gain -= sifted;
}

/* Narrows the bounds leaf by leaf, until all members are decided. */
SHOAL_FN core_masks sweep_points(const bulk_state *state, bulk_shape shape, batch_memory *memory,
                                 bool meets, unit_bounds bounds, query_batch *batch) {
    const bulk_shape plain = {shape.axes, shape.metric, true};
    uint32_t children[MAX_TREE_LEVELS];
    point_sweep sweep = {begin_sweep(state, false, children), 0, {0, 0}, 0, bounds};
    for (;;) {
        const bool has_ended = !sweep.left.leaves && !take_family(state, shape, memory, &sweep);
        if (!has_ended && is_plain_family(state, memory->around.allowed, sweep.left.family))
            sift_plain_leaves(state, plain, memory, &sweep);
        else if (!has_ended)
            sift_leaves(state, shape, memory, meets, &sweep);
        if (!has_ended && !is_full(shape, sweep.listed))
            continue;
        meet_candidates(state, shape, memory->frame.band, batch, &memory->list, sweep.listed);
        sweep.listed = 0;
        const core_masks masks = masks_by(state, batch, sweep.bounds);
        if (has_ended || masks.sure == masks.possible)
            return masks;
    }
}

SHOAL_RARE_FN bool is_exactly_core(const bulk_state *state, int32_t place, range allowed) {
    enum { PART_BITS = 48 };
    const search_state *search = &state->search;
    const bulk_shape shape = {MOST_HELD_AXES, search->tree.rule.metric, false};
    const query_box around =
        box_of_queries(&search->tree, shape, place / FAN, 1U << place % FAN, allowed);
    uint32_t children[MAX_TREE_LEVELS];
    node_sweep sweep = begin_sweep(state, true, children);
    int128 own = 0, sum = 0;
    for (uint32_t leaves; (leaves = next_leaves(state, shape, &around, &sweep, NULL)) != 0;)
        for (; leaves; leaves &= leaves - 1)
            for (int k = 0; k < OWN; k++) {
                const int32_t other =
                    (sweep.family * FAN + lowest_bit(leaves)) * FAN + own_member(k);
                if (other >= allowed.begin && other < allowed.end &&
                    are_exactly_neighbors(search, place, other))
                    own += weight_of_place(state, other);
            }
    for (int part = 2; part >= 0; part--) {
        const int128 piece = own >> part * PART_BITS;
        own -= piece * ((int128)1 << part * PART_BITS);
        sum = sum * ((int128)1 << PART_BITS) + wide_sum_of_lanes((int64_t)piece);
    }
    return sum >= state->weighing.threshold;
}

SHOAL_FN range group_of_place(const point_tree *tree, int32_t place) {
    const int32_t *starts = tree->group_starts;
    const int32_t group = starts ? tree->points.input.groups[row_at(&tree->points, place)] : 0;
    const range places = {starts ? starts[group] : 0,
                          starts ? starts[group + 1] : tree->points.input.count};
    return places;
}

/* Decides the first of the open members of a leaf, and all others that can go with it. Takes those
 * out of `open`, and returns the core ones. */
SHOAL_FN uint32_t decide_batch(const bulk_state *state, bulk_shape shape, int32_t leaf,
                               uint32_t *open, batch_memory *memory) {
    const search_state *search = &state->search;
    const range allowed = group_of_place(&search->tree, leaf * FAN + lowest_bit(*open));
    query_batch batch;
    batch.leaf = leaf;
    batch.members = *open & low_bits(SHOAL_MIN(allowed.end - leaf * FAN, FAN));
    query_box around;
    local_frame frame;
    for (;; batch.members &= -batch.members) {
        around = box_of_queries(&search->tree, shape, leaf, batch.members, allowed);
        frame = frame_of(search, shape, &around);
        if (frame.radius <= WIDEST_RADIUS)
            break;
    }
    *open &= ~batch.members;
    load_queries(search, shape, &frame, &batch);
    gather_lanes();
    if (own_lane() == 0) {
        memory->around = around;
        memory->frame = frame;
    }
    gather_lanes();

    const unit_bounds bounds = bounds_by_nodes(state, shape, &memory->around, &memory->notes);
    core_masks masks = masks_by(state, &batch, bounds);
    /* Negative weights keep the doubt up until nearly all pairs are met, so a sweep without is
     * tried. */
    for (int meets = bounds.doubtful.loss == 0; meets <= 1 && masks.sure != masks.possible; meets++)
        masks = sweep_points(state, shape, memory, meets, bounds, &batch);
    for (uint32_t left = masks.possible & ~masks.sure; left; left &= left - 1)
        masks.sure |= (uint32_t)is_exactly_core(state, leaf * FAN + lowest_bit(left), allowed)
                      << lowest_bit(left);
    return masks.sure;
}

SHOAL_FN void decide_members(const bulk_state *state, int32_t leaf, bool is_usual) {
    WARP_MEMORY(batch_memory, memory);
    const point_tree *tree = &state->search.tree;
    const int32_t dimensions = tree->points.input.dimensions;
    const bulk_shape few = {FEW_AXES, SHOAL_METRIC_EUCLIDEAN, false},
                     some = {5, SHOAL_METRIC_EUCLIDEAN, false},
                     most = {MOST_HELD_AXES, SHOAL_METRIC_EUCLIDEAN, false},
                     any = {MOST_HELD_AXES, tree->rule.metric, false};
    uint32_t open = state->open ? state->open[leaf].bits : low_bits(children_of(tree, 0, leaf));
    uint32_t core = state->open ? state->core[leaf].bits & ~open : 0;
    gather_lanes();
    while (open)
        core |= is_usual                    ? decide_batch(state, few, leaf, &open, memory)
                : !uses_squares(any.metric) ? decide_batch(state, any, leaf, &open, memory)
                : dimensions <= some.axes   ? decide_batch(state, some, leaf, &open, memory)
                                            : decide_batch(state, most, leaf, &open, memory);
    if (own_lane() == 0)
        state->core[leaf].bits = core;
}

SHOAL_FN void decide_leaf(const bulk_state *state, int32_t leaf) {
    decide_members(state, leaf, false);
}

SHOAL_FN void decide_usual_leaf(const bulk_state *state, int32_t leaf) {
    decide_members(state, leaf, true);
}

SHOAL_EACH(round_weight, bulk_state)
SHOAL_EACH(total_node, bulk_state)
SHOAL_HEAVY(decide_leaf, bulk_state)
SHOAL_HEAVY_IN_BLOCKS(decide_usual_leaf, bulk_state, 6)

#define BULK_KERNEL_TABLE                                                                          \
    {launch_round_weight, launch_total_node, launch_decide_leaf, launch_decide_usual_leaf}
