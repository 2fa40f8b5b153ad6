/* From a checked problem to the state of its kernels, and from their report back. */
#include <inttypes.h>

#include "cells/cells.h"
#include "cells/detector.h"
#include "core/overlap.h"
#include "core/staging.h"

/* What a GPU saves one thread on a timed cell. On sorted cells the bus eats the gain. */
#define TIMED_CELL_SECONDS 3e-8

bool shoal_choose_cell_device(shoal_context *context, const cell_problem *problem) {
    const bool is_timed = problem->options.time_window < INFINITY;
    return shoal_call_choose_device(context,
                                    is_timed ? TIMED_CELL_SECONDS * (double)problem->count : 0);
}

void shoal_open_cells(shoal_context *context, cell_problem *problem, cells_state *state) {
    const shoal_cell_options *options = &problem->options;
    state->count = (int32_t)problem->count;
    state->room = problem->room;
    state->detector = shoal_detector_tables(context, options->detector);
    state->threshold = shoal_threshold_for(problem->in[CELL_ACTIVATION], options->threshold);
    state->timed = options->time_window < INFINITY && problem->count > 0;
    state->window = options->time_window;
    state->latest_delay = state->window < 0x1p64 ? (uint64_t)ceil(state->window) - 1 : UINT64_MAX;
    state->joins_corners = options->connectivity == 8;
    state->diameter = options->diameter;
    state->time_dtype = problem->time_dtype;
    state->sets.min_size = 1;
    shoal_stage_columns(context, problem->in, CELL_COLUMNS, state->in);
    for (int k = 0; k < CELL_OUTPUTS; k++)
        if (problem->out[k]) {
            problem->staged[k] = shoal_stage_room(context, problem->out[k]);
            state->out[k] = problem->staged[k].data;
            state->wants_details |= k < OUT_LOCAL || k > OUT_DIAMETER;
        }
}

void shoal_plan_cell_lists(scratch_plan *plan, void *opaque) {
    cells_state *state = opaque;
    const int64_t cells = SHOAL_MAX(state->count, 1), words = bitmap_words(cells);
    state->sets.parent = PLAN_ARRAY(plan, int32_t, cells);
    state->sets.sizes = PLAN_ARRAY(plan, int32_t, cells);
    state->sets.roots = PLAN_ARRAY(plan, bitmap_word, words);
    state->module_starts = PLAN_ARRAY(plan, bitmap_word, words);
    state->kept = PLAN_ARRAY(plan, bitmap_word, words);
    state->records = PLAN_ARRAY(plan, cell_record, cells);
    state->large = PLAN_ARRAY(plan, large_cluster, divide_up(cells, PIECE_CELLS));
    state->pieces = PLAN_ARRAY(plan, listed_piece, most_pieces(cells));
    /* Each of these is done with before the next of its line is written. */
    state->sets.places = state->origins = PLAN_ARRAY(plan, int32_t, cells);
    state->keys = PLAN_ARRAY(plan, uint64_t, cells);
    state->first_runs = (uint32_t *)state->keys;
    state->sets.extents = (bitmap_word *)state->keys;
}

bool shoal_check_cell_report(shoal_context *context, const cells_state *state,
                             program_report report) {
    const shoal_fault kind = fault_kind(report.fault);
    const char *const complaints[] = {
        [SHOAL_FAULT_VALUE] =
            "an activation that is negative and above the threshold, or not finite as a float32",
        [SHOAL_FAULT_MODULE] = "a module that is not in the detector",
        [SHOAL_FAULT_CHANNEL] = state->detector.slots ? "a channel outside its module's design"
                                                      : "a channel outside -2^31 + 1 to 2^31 - 2",
        [SHOAL_FAULT_TIME] = "a time that is NaN or infinite",
    };
    if (kind == SHOAL_FAULT_ROOM)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "there are %" PRIu64 " clusters, but the outputs have room for %" PRId64,
                   report.count, state->room);
    else if (complaints[kind])
        shoal_fail(context, SHOAL_ERROR_VALUE, "cell %" PRId64 " has %s", fault_index(report.fault),
                   complaints[kind]);
    return !failed(context);
}

void shoal_note_measured(shoal_context *context, const cell_problem *problem) {
    int first = 0;
    while (first < CELL_OUTPUTS && !problem->out[first])
        first++;
    if (first < CELL_OUTPUTS)
        shoal_note_final(context, problem->staged[first].data,
                         (int64_t)shoal_packed_bytes(&problem->staged[first]));
}

void shoal_deliver_measurements(shoal_context *context, const cell_problem *problem,
                                int64_t clusters) {
    shoal_deliver_columns(context, problem->staged, problem->out, CELL_OUTPUTS, clusters);
}
