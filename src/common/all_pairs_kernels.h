/* The kernels of all_pairs.h. Include a back end's launch header first. */
#pragma once

#include "common/all_pairs.h"
#include "common/labels.h"
#include "common/union_find.h"

/* The first coordinate of point `i`. The next ones follow at steps of TILE_POINTS. */
SHOAL_FN double *tiled_point(const all_pairs_state *pairs, int32_t i) {
    const int64_t tile = i / TILE_POINTS;
    return pairs->tiles + tile * TILE_POINTS * pairs->input.dimensions + i % TILE_POINTS;
}

/* Runs over whole tiles: the last is filled with points at infinity, which neighbour nothing. */
SHOAL_FN void widen_point(const all_pairs_state *pairs, int32_t i) {
    double *tiled = tiled_point(pairs, i);
    if (i >= pairs->input.count) {
        for (int64_t axis = 0; axis < pairs->input.dimensions; axis++)
            tiled[axis * TILE_POINTS] = INFINITY;
        return;
    }
    for (int32_t axis = 0; axis < pairs->input.dimensions; axis++) {
        const char *address = input_address(&pairs->input, i, axis);
        const double value =
            pairs->input.is_float64 ? *(const double *)address : *(const float *)address;
        tiled[(int64_t)axis * TILE_POINTS] = value;
        if (!isfinite(value))
            atomic_min64(pairs->first_bad_row, (uint64_t)i);
    }
    pairs->neighbor_counts[i] = 0;
    pairs->parent[i] = i;
}

/* Bit k: point k of the tile is a neighbour of point `i`. */
SHOAL_FN uint32_t neighbors_in_tile(const all_pairs_state *pairs, int32_t i, int32_t tile) {
    const double *own = tiled_point(pairs, i), *others = tiled_point(pairs, tile * TILE_POINTS);
    double sums[TILE_POINTS] = {0};
    for (int64_t axis = 0; axis < pairs->input.dimensions; axis++)
        for (int k = 0; k < TILE_POINTS; k++)
            sums[k] = add_squared_difference(sums[k], own[axis * TILE_POINTS],
                                             others[axis * TILE_POINTS + k]);
    uint32_t near = 0;
    for (int k = 0; k < TILE_POINTS; k++)
        near |= (uint32_t)(sums[k] <= pairs->eps_squared) << k;
    return near;
}

SHOAL_FN void count_in_slab(const all_pairs_state *pairs, int32_t i) {
    int32_t count = pairs->neighbor_counts[i];
    for (int32_t tile = pairs->slab.begin; tile < pairs->slab.end && count < pairs->min_samples;
         tile++)
        count += count_bits(neighbors_in_tile(pairs, i, tile));
    pairs->neighbor_counts[i] = count;
}

SHOAL_FN bool has_enough(const all_pairs_state *pairs, int32_t i) {
    return pairs->neighbor_counts[i] >= pairs->min_samples;
}

SHOAL_FN uint32_t core_neighbors_in_tile(const all_pairs_state *pairs, int32_t i, int32_t tile) {
    const uint32_t core = pairs->core[tile].bits;
    return core ? core & neighbors_in_tile(pairs, i, tile) : 0;
}

/* Later tiles are left to their own points. */
SHOAL_FN void link_in_slab(const all_pairs_state *pairs, int32_t i) {
    if (!is_marked(pairs->core, i))
        return;
    int32_t root = i;
    for (int32_t tile = pairs->slab.begin; tile < pairs->slab.end && tile <= i / TILE_POINTS;
         tile++)
        for (uint32_t near = core_neighbors_in_tile(pairs, i, tile); near; near &= near - 1) {
            const int32_t other = tile * TILE_POINTS + lowest_bit(near);
            if (racy_load(&pairs->parent[other]) != root)
                root = unite(pairs->parent, root, other);
        }
}

SHOAL_FN bool is_founder(const all_pairs_state *pairs, int32_t i) {
    return is_marked(pairs->core, i) && pairs->parent[i] == i;
}

SHOAL_FN void label_core(const all_pairs_state *pairs, int32_t i) {
    const bool core = is_marked(pairs->core, i);
    pairs->verdicts[i] = core ? rank_of(pairs->founders, find_root(pairs->parent, i)) : NOISE;
}

SHOAL_FN void attach_in_slab(const all_pairs_state *pairs, int32_t i) {
    if (is_marked(pairs->core, i) || pairs->neighbor_counts[i] == 1)
        return;
    uint32_t best = (uint32_t)flip_border(pairs->verdicts[i]); /* NOISE is above every label */
    for (int32_t tile = pairs->slab.begin; tile < pairs->slab.end; tile++)
        for (uint32_t near = core_neighbors_in_tile(pairs, i, tile); near; near &= near - 1) {
            const uint32_t label = (uint32_t)pairs->verdicts[tile * TILE_POINTS + lowest_bit(near)];
            best = SHOAL_MIN(best, label);
        }
    pairs->verdicts[i] = flip_border((int32_t)best);
}

#define ALL_PAIRS_LAUNCHER(kind, name) SHOAL_##kind(name, all_pairs_state)
ALL_PAIRS_KERNEL_LIST(ALL_PAIRS_LAUNCHER)

static const all_pairs_kernels all_pairs_kernel_table = {ALL_PAIRS_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
