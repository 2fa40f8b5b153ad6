/* Numbering and measuring on the CPU. The cells are taken in the input's order, so a cluster gets
 * its number at its first cell, and its sums do not depend on the threads. */
#pragma once

#include "cells/slots/deal.h"
#include "core/context.h"
#include "primitives/sets.h"
#include "primitives/union_find.h"

/* Most parents' parents are roots by now. */
SHOAL_FN void point_at_root(const slot_state *state, int32_t place) {
    int32_t *parent = state->cells.sets.parent;
    int32_t root = racy_load(&parent[racy_load(&parent[place])]);
    for (int32_t above; (above = racy_load(&parent[root])) != root;)
        root = above;
    racy_store(&parent[place], root);
    state->clusters[place] = INT32_MAX;
}

SHOAL_EACH(point_at_root, slot_state)

/* The origins take each cluster's first cell. */
static void number_clusters(shoal_context *context, const void *given, int64_t items) {
    const slot_state state = *(const slot_state *)given;
    if (failed(context) || state.counters->has_crowd)
        return;
    launch_point_at_root(context, &state, kept_cells(&state));
    if (failed(context))
        return;
    int32_t clusters = 0;
    for (int32_t cell = 0; cell < items; cell++) {
        const int32_t place = state.places[cell];
        if (place == NO_CELL) {
            state.cells.sets.labels[cell] = NO_SET;
            continue;
        }
        int32_t *cluster = &state.clusters[state.cells.sets.parent[place]];
        const int32_t label = SHOAL_MIN(*cluster, clusters);
        *cluster = label;
        state.cells.sets.labels[cell] = label;
        state.cells.origins[clusters] = cell;
        clusters += label == clusters;
    }
    state.counters->clusters = clusters;
}

/* A thread takes a share of the clusters. It goes through the cells from their first, in steps that
 * stay in its cache, and passes over those of other shares. */
enum { TOTAL_STEP = 2048, LEAST_SHARE = 1 << 13 };

typedef struct total_job {
    slot_state state;
    cluster_total *totals;
    int32_t clusters, shares;
} total_job;

SHOAL_FN void add_to_total(const cells_state *cells, cluster_total *total, const slot_cell *own,
                           bool has_edges) {
    const double *edges[2] = {NULL, NULL};
    sensor on;
    if (has_edges && find_sensor(&cells->detector, module_of_dealt(cells, own), &on))
        for (int axis = 0; axis < 2; axis++)
            edges[axis] = edges_of(&cells->detector, &on, axis);
    total->earliest = SHOAL_MIN(total->earliest, own->time);
    if (own->weight == GHOST_WEIGHT)
        total->sums.size++;
    else
        add_cell(&total->sums, edges, own->channels, own->weight);
}

SHOAL_FN void total_share(const slot_state *state, cluster_total *totals, range share,
                          bool has_edges) {
    const cells_state *cells = &state->cells;
    int32_t opened = share.begin;
    for (int64_t first = cells->origins[opened]; first < cells->count; first += TOTAL_STEP) {
        const int32_t end = (int32_t)SHOAL_MIN(first + TOTAL_STEP, cells->count);
        for (; opened < share.end && cells->origins[opened] < end; opened++) {
            const slot_cell *own = &state->dealt[state->places[cells->origins[opened]]];
            totals[opened] = (cluster_total){sums_about(own->channels), own->time, own->cell};
        }
        for (int64_t cell = first; cell < end; cell++) {
            const int32_t label = cells->sets.labels[cell];
            const int32_t upcoming = state->places[SHOAL_MIN(cell + TOTAL_STEP, cells->count - 1)];
            prefetch(&state->dealt[SHOAL_MAX(upcoming, 0)]);
            if (label >= share.begin && label < share.end)
                add_to_total(cells, &totals[label], &state->dealt[state->places[cell]], has_edges);
        }
        if (!item_goes_on(cells->count))
            return;
    }
}

static void total_shares(const void *opaque, int64_t begin, int64_t end) {
    const total_job job = *(const total_job *)opaque;
    const range share = {(int32_t)(begin * job.clusters / job.shares),
                         (int32_t)(end * job.clusters / job.shares)};
    if (job.state.cells.detector.has_edges)
        total_share(&job.state, job.totals, share, true);
    else
        total_share(&job.state, job.totals, share, false);
}

SHOAL_FN void write_cluster(const total_job *job, int32_t cluster) {
    write_total(&job->state.cells, cluster, &job->totals[cluster]);
}

SHOAL_EACH(write_cluster, total_job)

static void measure_clusters(shoal_context *context, slot_state *state, slot_counters found) {
    const int32_t clusters = found.clusters;
    if (clusters == 0 || !wants_sums(&state->cells))
        return;
    total_job job = {*state, state->cells.totals, clusters,
                     SHOAL_MIN(context->threads, clusters / LEAST_SHARE + 1)};
    if (!job.totals)
        job.totals = shoal_reserve(context, context->computes_on, sizeof *job.totals * clusters);
    shoal_parallel_for(context, job.shares, 1, total_shares, &job);
    if (!state->cells.totals)
        launch_write_cluster(context, &job, clusters);
}
