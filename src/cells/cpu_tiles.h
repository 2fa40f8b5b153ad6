/* Sorted cells on the CPU, in tiles that no cluster leaves.
 *
 * A tile ends where the module or event changes or a row is skipped. One thread takes it from the
 * input to the outputs within its cache, in loops whose branches do not depend on the cells. */
#pragma once

#include <sched.h>

#include "cells/cpu_links.h"
#include "cells/cpu_loads.h"
#include "cells/cpu_sums.h"
#include "core/context.h"
#include "core/pool.h"

enum {
    TILE_CELLS = 3072, /* unless no cut follows; its arrays then fit the L2 cache */
    MAX_TILE_CLUSTERS = 1 << 14,
    NEAR_CUT_CELLS = 256, /* a cut is looked for here first, and then at the module's end */
    CELLS_PER_THREAD = 4 * TILE_CELLS, /* fewer are not worth a thread's space */
};

typedef struct tile_job {
    const cells_state *state;
    int32_t *cuts;
    int32_t *ends; /* the clusters up to each tile's end, or -1 until that is known */
    tile_space *spaces;
    int32_t capacity, threads, tiles, next_tile;
    uint32_t has_descent, gave_up;
} tile_job;

static int32_t most_tiles(int32_t cells) {
    return cells / TILE_CELLS + 1;
}

static void plan_tiles(scratch_plan *plan, void *opaque) {
    tile_job *job = opaque;
    const int32_t cells = SHOAL_MIN(job->capacity, MAX_TILE_CELLS) + 1 + PADDING;
    job->cuts = PLAN_ARRAY(plan, int32_t, most_tiles(job->capacity) + 1);
    job->ends = PLAN_ARRAY(plan, int32_t, most_tiles(job->capacity) + 1);
    job->spaces = PLAN_ARRAY(plan, tile_space, job->threads);
    for (int thread = 0; thread < job->threads; thread++) {
        tile_space space = {0};
        space.modules = PLAN_ARRAY(plan, uint64_t, cells);
        for (int axis = 0; axis < 2; axis++)
            space.channels[axis] = PLAN_ARRAY(plan, int32_t, cells);
        space.weights = PLAN_ARRAY(plan, float, cells);
        space.keys = PLAN_ARRAY(plan, int32_t, cells);
        space.links = PLAN_ARRAY(plan, int32_t, cells);
        space.origins = PLAN_ARRAY(plan, int32_t, cells);
        space.breaks = PLAN_ARRAY(plan, uint64_t, cells / MARKS_A_WORD + 1);
        space.first_cells = PLAN_ARRAY(plan, int32_t, cells);
        space.sums = PLAN_ARRAY(plan, cluster_sums, SHOAL_MIN(cells, MAX_TILE_CLUSTERS));
        if (plan->base)
            job->spaces[thread] = space;
    }
}

static int32_t tile_threads(const shoal_context *context, int32_t cells) {
    return SHOAL_MIN(context->threads, cells / CELLS_PER_THREAD + 1);
}

static size_t cell_tile_bytes(const shoal_context *context, int32_t cells) {
    tile_job job = {.capacity = cells, .threads = tile_threads(context, cells)};
    return shoal_measure_plan(plan_tiles, &job);
}

/* ---- Cutting ---- */

static int64_t scan_for_cut(const cells_state *state, int64_t cell, int64_t end) {
    while (cell < end && share_a_group(state, cell, cell - 1) &&
           (uint64_t)channel_of(state, cell, 1) - (uint64_t)channel_of(state, cell - 1, 1) <= 1)
        cell++;
    return cell;
}

/* Where the tile from `begin` ends, or -1 if it would be too long. */
static int32_t end_of_tile(const cells_state *state, int64_t begin) {
    const int64_t limit = SHOAL_MIN(begin + MAX_TILE_CELLS, state->count);
    const int64_t near = SHOAL_MIN(begin + TILE_CELLS + NEAR_CUT_CELLS, limit);
    int64_t low = scan_for_cut(state, SHOAL_MIN(begin + TILE_CELLS, limit), near), high = limit;
    if (low < near)
        return (int32_t)low;
    const int64_t member = --low;
    if (limit < state->count && share_a_group(state, limit, member)) {
        const int64_t cut = scan_for_cut(state, near, limit);
        return cut < limit ? (int32_t)cut : -1;
    }
    while (high - low > 1)
        *(share_a_group(state, (low + high) / 2, member) ? &low : &high) = (low + high) / 2;
    return (int32_t)high;
}

/* ---- Threads ---- */

/* Tiles are taken in order and never put down, so the one before is sure to finish. */
static int32_t pass_count_on(tile_job *job, int32_t tile, int32_t clusters) {
    int32_t before;
    while ((before = racy_load(&job->ends[tile])) < 0)
        sched_yield();
    racy_store(&job->ends[tile + 1], before + clusters);
    return before;
}

/* Returns the number of clusters, or -1 if the tile is unfit. */
static int32_t sum_clusters(const cells_state *state, const tile_space *space, int32_t count) {
    if (state->joins_corners)
        link_cells(space, count, true);
    else
        link_cells(space, count, false);
    mend_breaks(space, count);
    const int32_t clusters = number_clusters(space, count);
    if (clusters > MAX_TILE_CLUSTERS)
        return -1;
    start_sums(space, clusters);
    if (state->detector.has_edges)
        return sum_cell_by_cell(&state->detector, space, count) ? clusters : -1;
    sum_in_vectors(space, count);
    return clusters;
}

static void cluster_tile(tile_job *job, tile_space *space, int32_t tile) {
    const cells_state *state = job->state;
    const int32_t first = job->cuts[tile], count = job->cuts[tile + 1] - first;
    int32_t kept = -1;
    aim_at_upcoming(state, space, job->cuts[SHOAL_MIN(tile + job->threads, job->tiles)], count);
    if (!racy_load(&job->gave_up) && load_tile(state, space, first, count) &&
        make_keys(state, space, first, count, &job->has_descent))
        kept = has_threshold(state) ? drop_weak_cells(&state->detector, space, count) : count;
    const int32_t clusters = kept < 0 ? -1 : sum_clusters(state, space, kept);
    const int32_t before = pass_count_on(job, tile, SHOAL_MAX(clusters, 0));
    if (clusters >= 0 && write_tile(state, space, before, clusters))
        write_labels(space, state->sets.labels + first, count, kept, before);
    else
        racy_store(&job->gave_up, 1);
}

static void cluster_some_tiles(const void *opaque, int64_t begin, int64_t end) {
    tile_job *job = (tile_job *)opaque;
    int free = 0;
    while (__atomic_exchange_n(&job->spaces[free].in_use, 1, __ATOMIC_ACQUIRE))
        if (++free == job->threads) {
            free = 0;
            sched_yield();
        }
    for (; begin < end; begin++)
        cluster_tile(job, &job->spaces[free], atomic_add(&job->next_tile, 1));
    __atomic_store_n(&job->spaces[free].in_use, 0, __ATOMIC_RELEASE);
}

static void cluster_in_tiles(shoal_context *context, const void *given, int64_t capacity) {
    if (!given || failed(context))
        return;
    cells_state state = *(const cells_state *)given;
    state.count = (int32_t)length_within(state.n_cells, state.count);
    tile_job job = {.state = &state,
                    .capacity = (int32_t)capacity,
                    .threads = tile_threads(context, (int32_t)capacity),
                    .gave_up = state.count < 0};
    shoal_place_plan(plan_tiles, &job, state.tile_scratch, context->computes_on);
    int32_t tiles = 0;
    for (job.cuts[0] = job.ends[0] = 0; !job.gave_up && job.cuts[tiles] < state.count; tiles++) {
        job.cuts[tiles + 1] = end_of_tile(&state, job.cuts[tiles]);
        job.ends[tiles + 1] = -1;
        job.gave_up = job.cuts[tiles + 1] < 0;
    }
    job.tiles = tiles;
    if (!job.gave_up)
        shoal_parallel_for(context, tiles, 1, cluster_some_tiles, &job);
    report_tiles(&state, job.gave_up ? 0 : job.ends[tiles],
                 job.gave_up       ? TILES_GAVE_UP
                 : job.has_descent ? TILES_DONE_IF_NO_REPEAT
                                   : TILES_DONE);
}
