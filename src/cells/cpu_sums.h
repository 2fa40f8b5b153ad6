/* From a tile's clusters to the outputs. What returns a bool says whether the detector has
 * the cells. */
#pragma once

#include "cells/cpu_space.h"

static void start_sums(const tile_space *space, int32_t clusters) {
    const tile_space own = *space;
    for (int32_t k = 0; k < clusters; k++) {
        const int32_t cell = own.first_cells[k];
        own.sums[k] = sums_about((int32_t[]){own.channels[0][cell], own.channels[1][cell]});
    }
}

/* Explicit edges need each cell's sensor. */
static bool sum_cell_by_cell(const detector_tables *detector, const tile_space *space,
                             int32_t count) {
    const double *edges[2] = {NULL, NULL};
    sensor on = {0};
    for (int32_t k = 1; k <= count; k++) {
        const int32_t channels[2] = {space->channels[0][k], space->channels[1][k]};
        if (k == 1 || space->modules[k] != on.module) {
            if (!find_sensor(detector, space->modules[k], &on))
                return false;
            for (int axis = 0; axis < 2; axis++)
                edges[axis] = edges_of(detector, &on, axis);
        }
        if (!has_cell(&on, channels))
            return false;
        add_cell(&space->sums[space->links[k]], edges, channels, space->weights[k]);
    }
    return true;
}

typedef double axis_reals __attribute__((vector_size(2 * sizeof(double)), aligned(8), may_alias));
typedef int32_t axis_integers
    __attribute__((vector_size(2 * sizeof(int32_t)), aligned(4), may_alias));

/* add_cell at an even pitch, for both axes at once. */
SHOAL_FN void add_in_vectors(const tile_space *space, int64_t k) {
    cluster_sums *sums = &space->sums[space->links[k]];
    const axis_integers channels = {space->channels[0][k], space->channels[1][k]};
    const axis_reals distance =
        __builtin_convertvector(channels - *(axis_integers *)sums->origin, axis_reals);
    const double weight = weight_of(space->weights[k]);
    *(axis_reals *)sums->first += weight * distance;
    *(axis_reals *)sums->second += weight * distance * distance;
    sums->weight += weight;
    sums->size++;
    sums->lowest[0] = SHOAL_MIN(sums->lowest[0], channels[0]);
    for (int axis = 0; axis < 2; axis++)
        sums->highest[axis] = SHOAL_MAX(sums->highest[axis], channels[axis]);
}

/* Neighbouring cells mostly add to the same sums, and would wait for each other. All this is in
 * the cache, so the next tile's input can come meanwhile, from one column after another. */
static void sum_in_vectors(const tile_space *space, int32_t count) {
    enum { STREAMS = 4 };
    const tile_space own = *space;
    const int64_t length = count / STREAMS;
    for (int64_t k = 1; k <= length; k++) {
        const column *upcoming = &space->upcoming[(uint64_t)k % TILE_COLUMNS];
        __builtin_prefetch(upcoming->data + (k - 1) * STREAMS * upcoming->stride, 0, 2);
        SHOAL_UNROLL
        for (int stream = 0; stream < STREAMS; stream++)
            add_in_vectors(&own, k + stream * length);
    }
    for (int64_t k = STREAMS * length + 1; k <= count; k++)
        add_in_vectors(&own, k);
}

SHOAL_FN bool write_clusters(const cells_state *state, const tile_space *space, int32_t before,
                             int32_t clusters) {
    for (int64_t k = 0; k < clusters; k++) {
        const cluster_sums *sums = &space->sums[k];
        sensor on;
        if (!find_sensor(&state->detector, space->modules[space->first_cells[k]], &on) ||
            !has_cell(&on, sums->lowest) || !has_cell(&on, sums->highest))
            return false;
        if (before + k < state->room)
            write_measurement(state, before + k, &on, sums, true);
    }
    return true;
}

/* The tile has `count` cells, of which `kept` are in its space. */
static void write_labels(const tile_space *space, int32_t *restrict labels, int32_t count,
                         int32_t kept, int32_t before) {
    const int32_t *restrict clusters = space->links + 1;
    for (int64_t k = 0; k < count; k++)
        labels[k] = kept < count ? NO_SET : before + clusters[k];
    for (int64_t k = 0; kept < count && k < kept; k++)
        labels[space->origins[k]] = before + clusters[k];
}

static bool write_tile(const cells_state *given, const tile_space *space, int32_t before,
                       int32_t clusters) {
    const cells_state state = *given;
    const tile_space own = *space;
    if (state.detector.slots && !state.detector.has_edges) /* a copy without those tests */
        return write_clusters(&state, &own, before, clusters);
    return write_clusters(&state, &own, before, clusters);
}
