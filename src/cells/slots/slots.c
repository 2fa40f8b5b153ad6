/* The driver of the slots: see state.h. */
#include "cells/cells.h"
#include "cells/slots/state.h"
#include "core/overlap.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/scan/arrays.h"

enum { LEAST_SLOT_BITS = 2 }; /* so that a slot's two neighbours are others */

typedef struct slot_job {
    slot_state state;
    shoal_context *context;
    const slot_kernels *kernels;
} slot_job;

static shoal_array slot_starts(const slot_job *job) {
    shoal_array starts =
        shoal_vector(job->state.starts, SHOAL_INT32, ((int64_t)1 << job->state.slot_bits) + 1);
    starts.device = job->context->computes_on;
    return starts;
}

static void plan_slots(scratch_plan *plan, void *opaque) {
    slot_job *job = opaque;
    slot_state *state = &job->state;
    const int32_t count = state->cells.count;
    state->counters = PLAN_ARRAY(plan, slot_counters, 1);
    state->ranges = PLAN_ARRAY(plan, key_ranges, 1);
    state->starts = PLAN_ARRAY(plan, int32_t, slot_starts(job).shape[0]);
    state->places = PLAN_ARRAY(plan, int32_t, count);
    state->dealt = PLAN_ARRAY(plan, slot_cell, count);
    state->clusters = PLAN_ARRAY(plan, int32_t, count);
    if (job->context->computes_on.type == SHOAL_DEVICE_CUDA) {
        state->arrivals = PLAN_ARRAY(plan, int32_t, divide_up(count, state->tile_places));
        state->first_cells = PLAN_ARRAY(plan, int32_t, count);
        state->list_starts = PLAN_ARRAY(plan, bitmap_word, bitmap_words(count));
    }
}

static void deal_cells(slot_job *job) {
    shoal_context *context = job->context;
    slot_state *state = &job->state;
    const shoal_array starts = slot_starts(job);
    shoal_call_phase(context, "deal", 0.3);
    const int32_t count = state->cells.count;
    const int64_t early = shoal_begin_ahead(context, state->cells.in, CELL_COLUMNS, count, 1);
    context->backend->fill(context, starts.data, 0, shoal_packed_bytes(&starts));
    state->sampled_cells = early > 0 ? (int32_t)early : count;
    job->kernels->choose_slices(context, state, 1);
    shoal_launch_in_two(context, job->kernels->draw_places, state, early, count);
    scan_job sums = shoal_scan_job(&starts, NULL, &starts, SHOAL_OP_ADD, 0, false);
    sums.exclusive = true;
    shoal_reserve_and_scan(context, sums);
    job->kernels->deal_cells(context, state, count);
}

static void join_cells(slot_job *job) {
    slot_state *state = &job->state;
    shoal_call_phase(job->context, "link", 0.25);
    job->kernels->join_in_tiles(job->context, state, state->cells.count);
    job->kernels->join_across_tiles(job->context, state,
                                    divide_up(state->cells.count, state->tile_places));
    job->kernels->join_anchor(job->context, state, state->bonds.count);
}

/* Only the bits that differ are sorted, as many columns at a time as fit one key. */
static void sort_crowds(slot_job *job, slot_state *crowds, sort_job *sort) {
    shoal_context *context = job->context;
    key_ranges ranges = {0};
    context->backend->fill(context, crowds->ranges, 0xff, sizeof ranges);
    job->kernels->find_key_ranges(context, crowds, divide_up(crowds->cells.count, KEY_BATCH));
    context->backend->fetch(context, &ranges, crowds->ranges, sizeof ranges);
    for (int k = 0; k < SORT_KEYS && !failed(context);) {
        crowds->recipe = (key_recipe){0};
        for (sort->key_bits = 0; k < SORT_KEYS; k++) {
            const uint64_t least = ranges.least[k], greatest = ~ranges.inverted_greatest[k];
            const int bits = greatest > least ? bit_width(greatest - least) : 0;
            if (sort->key_bits + bits > 64)
                break;
            crowds->recipe.bits[k] = bits;
            crowds->recipe.least[k] = least;
            sort->key_bits += bits;
        }
        job->kernels->key_by_recipe(context, crowds, crowds->cells.count);
        shoal_run_cell_sort(context, &crowds->cells, sort);
    }
}

/* They have a state of their own, whose count is theirs. */
static void join_crowds(slot_job *job) {
    shoal_context *context = job->context;
    const int32_t places = job->state.cells.count;
    slot_state crowds = job->state;
    sort_job sort;
    shoal_call_phase(context, "crowds", 0.1);
    job->kernels->is_in_crowd(context, &crowds, places, crowds.cells.kept);
    crowds.cells.count = shoal_count_marks(context, crowds.cells.kept, places);
    const scratch_mark mark = shoal_mark_scratch(context);
    if (!shoal_open_cell_sort(context, &crowds.cells, &sort, sizeof(uint64_t)))
        return;
    job->kernels->list_crowd(context, &crowds, places);
    sort_crowds(job, &crowds, &sort);
    job->kernels->link_crowd(context, &crowds, crowds.cells.count);
    context->backend->fill(context, &crowds.counters->has_crowd, 0, sizeof(int32_t));
    shoal_rewind_scratch(context, mark);
}

/* It does nothing while there are crowds to join. */
static slot_counters number_clusters(const slot_job *job) {
    shoal_call_phase(job->context, "number", 0.05);
    job->kernels->number_clusters(job->context, &job->state, job->state.cells.count);
    slot_counters counters = {.fault = NO_FAULT};
    job->context->backend->fetch(job->context, &counters, job->state.counters, sizeof counters);
    return counters;
}

program_report shoal_cluster_in_slots(shoal_context *context, cells_state *cells,
                                      const cell_bonds *bonds) {
    slot_job job = {.state = {.cells = *cells, .bonds = bonds ? *bonds : (cell_bonds){0}},
                    .context = context,
                    .kernels = KERNELS(context, slot_kernels)};
    slot_state *state = &job.state;
    /* Unsorted cells draw their places at random, so fewer slots are worth longer searches. */
    const int32_t per_slot = job.kernels->cells_per_slot * (cells->timed ? 1 : 2);
    state->slot_bits = SHOAL_MAX(bit_width((uint64_t)(cells->count / per_slot)), LEAST_SLOT_BITS);
    state->tile_places = job.kernels->tile_places;
    if (!shoal_reserve_planned(context, plan_slots, &job))
        return (program_report){.fault = NO_FAULT};
    state->cells.frame.fault = &state->counters->fault;

    deal_cells(&job);
    join_cells(&job);
    slot_counters found = number_clusters(&job);
    if (found.fault != NO_FAULT)
        return (program_report){.fault = found.fault};
    if (found.has_crowd) {
        join_crowds(&job);
        found = number_clusters(&job);
    }
    program_report report = {.count = (uint64_t)found.clusters, .fault = NO_FAULT};
    if (bonds)
        state->cells.totals = cells->totals = shoal_reserve(
            context, context->computes_on, sizeof(cluster_total) * (size_t)found.clusters);
    else if (found.clusters > cells->room)
        report.fault = fault_at(found.clusters, SHOAL_FAULT_ROOM);
    shoal_call_phase(context, "measure", 0.2);
    if (report.fault == NO_FAULT && !failed(context))
        job.kernels->measure_clusters(context, state, found);
    return report;
}
