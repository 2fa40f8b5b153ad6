/* Steps that measure clusters of any size, whose cells are listed in no particular order.
 *
 * The result must not depend on that order, or on how threads share a cluster. So each term is
 * scaled by the cluster's outline and cut into whole numbers, its limbs, so small that no sum of
 * them rounds. A small cluster's first limb has 45 bits, which is plenty. */
#pragma once

#include "cells/link.h"

#define SIGN_BIT 0x80000000U

SHOAL_FN cluster_outline outline_of(const cell_record *records, int32_t begin, int32_t end) {
    cluster_outline outline = {UINT64_MAX, {UINT32_MAX, UINT32_MAX}, {UINT32_MAX, UINT32_MAX}};
    for (int32_t k = begin; k < end; k++) {
        const cell_record cell = records[k];
        const uint32_t weight = cell.weight > 0 ? bits_of_float(cell.weight) : 0;
        outline.inverted_heaviest =
            SHOAL_MIN(outline.inverted_heaviest, (uint64_t)~weight << 32 | (uint32_t)cell.tag);
        SHOAL_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const uint32_t channel = (uint32_t)cell.channels[axis] ^ SIGN_BIT;
            outline.lowest[axis] = SHOAL_MIN(outline.lowest[axis], channel);
            outline.inverted_highest[axis] = SHOAL_MIN(outline.inverted_highest[axis], ~channel);
        }
    }
    return outline;
}

typedef struct cluster_scale {
    sensor on;
    cluster_sums sums;      /* all but the moments, which are about the heaviest cell */
    double unit;            /* of the greatest term, and of each limb in the one before */
    double weight, span[2]; /* the greatest */
} cluster_scale;

/* `member` is any of the cluster's cells. */
SHOAL_FN cluster_scale scale_of(const cells_state *state, const cluster_outline *outline,
                                int32_t size, cell_record heaviest, int32_t member) {
    enum { EXACT_BITS = 50 };
    cluster_scale scale;
    find_sensor(&state->detector, module_of(state, member), &scale.on);
    scale.sums = sums_about(heaviest.channels);
    scale.sums.size = size;
    scale.unit = (double)((int64_t)1 << (EXACT_BITS - highest_bit((uint32_t)size)));
    scale.weight = weight_of(SHOAL_MAX(heaviest.weight, 0));
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int32_t lowest = (int32_t)(outline->lowest[axis] ^ SIGN_BIT),
                      highest = (int32_t)(~outline->inverted_highest[axis] ^ SIGN_BIT);
        scale.sums.lowest[axis] = lowest;
        scale.sums.highest[axis] = highest;
        scale.span[axis] =
            lowest == highest
                ? 1
                : distance_along(edges_of(&state->detector, &scale.on, axis), lowest, highest);
    }
    return scale;
}

SHOAL_FN cluster_scale scale_of_large(const cells_state *state, const cluster_outline *outline,
                                      int32_t size) {
    const int32_t cell = (int32_t)outline->inverted_heaviest;
    return scale_of(state, outline, size, record_of(state, cell, cell), cell);
}

/* It reads the input only at the first cell, as do the clusters beside it. */
SHOAL_FN cluster_scale scale_of_small(const cells_state *state, int32_t begin, int32_t end) {
    const cluster_outline outline = outline_of(state->records, begin, end);
    int32_t heaviest = begin, first_cell = INT32_MAX;
    for (int32_t k = begin; k < end; k++) {
        const int32_t cell = state->records[k].tag;
        heaviest = cell == (int32_t)outline.inverted_heaviest ? k : heaviest;
        first_cell = SHOAL_MIN(first_cell, cell);
    }
    return scale_of(state, &outline, end - begin, state->records[heaviest], first_cell);
}

/* For sizes under 2^51. */
SHOAL_FN double round_to_whole(double value) {
    return value + 0x1.8p52 - 0x1.8p52;
}

SHOAL_FN void add_term(double limbs[LIMBS], int count, double term, double unit) {
    SHOAL_UNROLL
    for (int limb = 0; limb < count; limb++) {
        const double whole = round_to_whole(term);
        limbs[limb] += whole;
        term = (term - whole) * unit;
    }
}

SHOAL_FN void add_members(const cells_state *state, const cluster_scale *scale, int32_t begin,
                          int32_t end, double limbs[MOMENTS][LIMBS], int count) {
    const double per_weight = scale->unit / scale->weight;
    const double per_span[2] = {1 / scale->span[0], 1 / scale->span[1]};
    const double *edges[2] = {edges_of(&state->detector, &scale->on, 0),
                              edges_of(&state->detector, &scale->on, 1)};
    for (int32_t k = begin; k < end; k++) {
        const cell_record cell = state->records[k];
        const double weight = cell.weight == GHOST_WEIGHT ? 0 : weight_of(cell.weight) * per_weight;
        add_term(limbs[0], count, weight, scale->unit);
        SHOAL_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const double distance =
                per_span[axis] *
                distance_along(edges[axis], scale->sums.origin[axis], cell.channels[axis]);
            add_term(limbs[1 + axis], count, weight * distance, scale->unit);
            add_term(limbs[3 + axis], count, weight * distance * distance, scale->unit);
        }
    }
}

/* From the first limbs. */
SHOAL_FN void write_from_limbs(const cells_state *state, int64_t cluster, cluster_scale *scale,
                               double limbs[MOMENTS][LIMBS]) {
    double moments[MOMENTS];
    SHOAL_UNROLL
    for (int k = 0; k < MOMENTS; k++)
        moments[k] = limbs[k][0] * (scale->weight / scale->unit);
    scale->sums.weight = moments[0];
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        scale->sums.first[axis] = moments[1 + axis] * scale->span[axis];
        scale->sums.second[axis] = moments[3 + axis] * scale->span[axis] * scale->span[axis];
    }
    if (state->totals)
        state->totals[cluster].sums = scale->sums;
    else
        write_measurement(state, cluster, &scale->on, &scale->sums, true);
}

/* ---- Large clusters: a thread takes a piece of one's list ---- */

SHOAL_FN bool is_large(bitmap_word extent) {
    return extent.bits > PIECE_CELLS;
}

/* No two begin so near each other. */
SHOAL_FN large_cluster *large_cluster_at(const cells_state *state, bitmap_word extent) {
    return &state->large[extent.rank / PIECE_CELLS];
}

/* For each cell as it is listed. A second piece shows that the cluster is large, and opens it. */
SHOAL_FN void note_piece(const cells_state *state, int32_t cluster, int32_t place_in_list) {
    if (place_in_list == 0 || place_in_list % PIECE_CELLS != 0)
        return;
    const bool is_second = place_in_list == PIECE_CELLS;
    listed_piece *room = &state->pieces[atomic_add(&state->counters->pieces, 1 + is_second)];
    const listed_piece own = {cluster, place_in_list}, first = {cluster, 0};
    room[0] = own;
    if (is_second) {
        const large_cluster empty = {outline_of(NULL, 0, 0), {{0}}};
        *large_cluster_at(state, state->sets.extents[cluster]) = empty;
        room[1] = first;
    }
}

typedef struct cluster_piece {
    bitmap_word extent;
    int32_t begin, end;
} cluster_piece;

SHOAL_FN cluster_piece piece_of(const cells_state *state, int64_t item) {
    const listed_piece listed = state->pieces[item];
    const bitmap_word extent = state->sets.extents[listed.cluster];
    const int32_t begin = extent.rank + listed.first, left = (int32_t)extent.bits - listed.first;
    const cluster_piece piece = {extent, begin, begin + SHOAL_MIN(left, PIECE_CELLS)};
    return piece;
}

SHOAL_FN void outline_piece(const cells_state *state, int64_t item) {
    const cluster_piece piece = piece_of(state, item);
    const cluster_outline own = outline_of(state->records, piece.begin, piece.end);
    cluster_outline *whole = &large_cluster_at(state, piece.extent)->outline;
    atomic_min64(&whole->inverted_heaviest, own.inverted_heaviest);
    for (int axis = 0; axis < 2; axis++) {
        atomic_min(&whole->lowest[axis], own.lowest[axis]);
        atomic_min(&whole->inverted_highest[axis], own.inverted_highest[axis]);
    }
}

SHOAL_FN void sum_piece(const cells_state *state, int64_t item) {
    const cluster_piece piece = piece_of(state, item);
    large_cluster *whole = large_cluster_at(state, piece.extent);
    const cluster_scale scale = scale_of_large(state, &whole->outline, (int32_t)piece.extent.bits);
    double limbs[MOMENTS][LIMBS] = {{0}};
    add_members(state, &scale, piece.begin, piece.end, limbs, LIMBS);
    SHOAL_UNROLL
    for (int k = 0; k < MOMENTS * LIMBS; k++)
        if (limbs[k / LIMBS][k % LIMBS] != 0) /* as the last limbs mostly are */
            atomic_add64(&whole->limbs[k / LIMBS][k % LIMBS],
                         (uint64_t)(int64_t)limbs[k / LIMBS][k % LIMBS]);
}

SHOAL_FN void measure_cluster(const cells_state *state, int64_t cluster) {
    const bitmap_word extent = state->sets.extents[cluster];
    const large_cluster *whole = is_large(extent) ? large_cluster_at(state, extent) : NULL;
    const int32_t end = extent.rank + (whole ? 0 : (int32_t)extent.bits);
    cluster_scale scale = whole ? scale_of_large(state, &whole->outline, (int32_t)extent.bits)
                                : scale_of_small(state, extent.rank, end);
    double limbs[MOMENTS][LIMBS] = {{0}};
    SHOAL_UNROLL
    for (int k = 0; k < MOMENTS; k++)
        for (int limb = LIMBS - 1; whole && limb >= 0; limb--)
            limbs[k][0] = limbs[k][0] * (1 / scale.unit) + (double)(int64_t)whole->limbs[k][limb];
    add_members(state, &scale, extent.rank, end, limbs, 1);
    write_from_limbs(state, cluster, &scale, limbs);
}

SHOAL_FN void list_cell(const cells_state *state, int64_t cell) {
    if (state->sets.labels[cell] == NO_SET)
        return;
    state->records[place_of_member(&state->sets, cell)] =
        record_of(state, (int32_t)cell, (int32_t)cell);
    note_piece(state, state->sets.labels[cell], state->sets.places[cell]);
}

SHOAL_STEP(list_cell, cells_state)
SHOAL_STEP(outline_piece, cells_state)
SHOAL_STEP(sum_piece, cells_state)
SHOAL_STEP(measure_cluster, cells_state)

SHOAL_FN void measure_clusters(runner *run, const cells_state *state, int32_t clusters) {
    RUN(run, list_cell, state, 0, state->count);
    const int32_t pieces = racy_load(&state->counters->pieces);
    if (pieces > 0) {
        RUN(run, outline_piece, state, 0, pieces);
        RUN(run, sum_piece, state, 0, pieces);
    }
    RUN(run, measure_cluster, state, 0, clusters);
}
