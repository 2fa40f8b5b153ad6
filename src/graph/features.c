#include "graph/features.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/overlap.h"
#include "core/sized.h"
#include "core/staging.h"
#include "graph/edges.h"

typedef struct feature_names {
    char given[40], kept[40];
} feature_names;

static feature_names names_of(int64_t k) {
    feature_names names;
    (void)snprintf(names.given, sizeof names.given, "feature %" PRId64, k);
    (void)snprintf(names.kept, sizeof names.kept, "kept feature %" PRId64, k);
    return names;
}

static bool check_feature(shoal_context *context, const shoal_features *features, int64_t k,
                          int64_t rows) {
    const feature_names names = names_of(k);
    const shoal_array *given = &features->given[k], *kept = &features->kept[k];
    if (!shoal_check_input(context, names.given, given))
        return false;
    if (given->shape[0] != rows)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "%s has shape (%s); it must have %" PRId64 " rows", names.given,
                          shoal_describe_shape(given).text, rows);
    const shoal_array like = shoal_rows_of(given, 0, kept->shape[0]);
    return shoal_check_output(context, names.kept, kept, &like);
}

static bool check_feature_apart(shoal_context *context, const shoal_features *features, int64_t k,
                                const named_array *others, int other_count, int outputs) {
    const feature_names names = names_of(k);
    const shoal_array *kept = &features->kept[k];
    for (int other = 0; other < other_count; other++) {
        const named_array *array = &others[other];
        if (array->array)
            shoal_check_apart(context, names.kept, kept, array->name, array->array);
        if (array->array && other < outputs)
            shoal_check_apart(context, array->name, array->array, names.given, &features->given[k]);
    }
    for (int64_t other = 0; other < features->count; other++) {
        shoal_check_apart(context, names.kept, kept, "a feature", &features->given[other]);
        if (other != k)
            shoal_check_apart(context, names.kept, kept, "another", &features->kept[other]);
    }
    return !failed(context);
}

bool shoal_read_features(shoal_context *context, followers *all, const shoal_features *features,
                         const named_array *others, int other_count, int outputs, int64_t *room) {
    shoal_features *read = &all->features;
    if (features && !shoal_read_sized(context, "features", read, sizeof *read, features,
                                      SIZE_THROUGH(shoal_features, kept)))
        return false;
    if (read->count < 0 || (read->count > 0 && !(read->given && read->kept)))
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "features->count is %" PRId64 "; it must count `given` and `kept`",
                          read->count);
    for (int64_t k = 0; k < read->count && check_feature(context, read, k, all->rows); k++)
        *room = SHOAL_MIN(*room, read->kept[k].shape[0]);
    for (int64_t k = 0; k < read->count && !failed(context); k++)
        check_feature_apart(context, read, k, others, other_count, outputs);
    return !failed(context);
}

static row_pair pair_at(const followers *all, int64_t k, int64_t kept_rows) {
    const int64_t feature = k - all->own_count;
    const row_pair whole =
        feature < 0 ? all->own[k]
                    : (row_pair){all->features.given[feature], all->features.kept[feature]};
    return (row_pair){shoal_rows_of(&whole.given, all->first_row, all->rows),
                      shoal_rows_of(&whole.kept, all->first_kept, kept_rows)};
}

static bool has_packed_rows(const shoal_array *array) {
    const shoal_array row = shoal_rows_of(array, 0, 1);
    return shoal_is_packed(&row);
}

/* A program can step along one axis within a row. */
static bool can_copy_in_place(const shoal_context *context, const row_pair *pair) {
    return shoal_usable_in_place(context, &pair->given) &&
           shoal_usable_in_place(context, &pair->kept) &&
           (pair->given.rank == 2 ||
            (has_packed_rows(&pair->given) && has_packed_rows(&pair->kept)));
}

static row_copy copy_of(const shoal_context *context, const row_pair *pair) {
    const shoal_array *from = &pair->given, *to = &pair->kept;
    const shoal_array row = shoal_rows_of(from, 0, 1);
    const int64_t row_bytes = (int64_t)shoal_packed_bytes(&row);
    row_copy copy = {from->data,
                     to->data,
                     from->strides[0],
                     to->strides[0],
                     from->strides[1],
                     to->strides[1],
                     .piece_bytes = (int32_t)shoal_dtype_bytes(from->dtype)};
    if (has_packed_rows(from) && has_packed_rows(to)) {
        const uint32_t offsets =
            (uint32_t)((uintptr_t)from->data | (uintptr_t)to->data | (uint64_t)from->strides[0] |
                       (uint64_t)to->strides[0] | (uint64_t)row_bytes | sizeof(widest_piece));
        copy.piece_bytes = 1 << lowest_bit(offsets);
        copy.from_piece_stride = copy.to_piece_stride = copy.piece_bytes;
    }
    copy.pieces = row_bytes / copy.piece_bytes;
    while (2 << copy.lane_bits <= SHOAL_MIN(copy.pieces, context->backend->lanes))
        copy.lane_bits++;
    return copy;
}

static void copy_rows_before(shoal_context *context, const void *state, int64_t end) {
    compaction_state part = *(const compaction_state *)state;
    part.first_row = take_first_item(context);
    part.end_row = end;
    KERNELS(context, graph_kernels)
        ->copy_kept_rows(context, &part, (end - part.first_row) << part.copies[0].lane_bits);
}

static void copy_afterwards(shoal_context *context, compaction_state *state, const row_pair *pair) {
    const scratch_mark mark = shoal_mark_scratch(context);
    row_pair staged = *pair;
    if (!can_copy_in_place(context, pair)) {
        staged.given = shoal_stage_packed_input(context, &pair->given);
        staged.kept = shoal_stage_room(context, &pair->kept);
    }
    state->copies[0] = copy_of(context, &staged);
    state->copy_count = 1;
    shoal_launch_last_filter(context, copy_rows_before, state, pair->given.shape[0], &staged.kept,
                             staged.kept.shape[0]);
    shoal_move(context, &staged.kept, &pair->kept);
    shoal_rewind_scratch(context, mark);
}

program_report shoal_compact(shoal_context *context, shoal_kernel *program, compaction_state *state,
                             const followers *all) {
    const int64_t pairs = all->own_count + all->features.count;
    int64_t items = SHOAL_MAX(state->graph.edges.count, all->rows), last_along = -1;
    state->copy_count = 0;
    for (int64_t k = 0; k < pairs; k++) {
        const row_pair pair = pair_at(all, k, state->room);
        if (can_copy_in_place(context, &pair) && state->copy_count < COPIES_AT_ONCE) {
            const row_copy copy = state->copies[state->copy_count++] = copy_of(context, &pair);
            items = SHOAL_MAX(items, all->rows << copy.lane_bits);
            last_along = k;
        } else if (context->asynchronous && !can_copy_in_place(context, &pair)) {
            shoal_fail(context, SHOAL_ERROR_VALUE,
                       "an asynchronous call cannot copy %s; it and its output must be aligned, on "
                       "the computing device, and above two axes have packed rows",
                       names_of(k - all->own_count).given);
        }
    }
    shoal_pause_after(context, program, &state->graph,
                      shoal_early_edges(context, &state->graph.edges, state->scores));
    const program_report report = shoal_run_program(context, program, &state->graph.frame, items);
    const int64_t kept = context->asynchronous ? state->room : (int64_t)report.count;
    for (int64_t k = 0; k < pairs && report.fault == NO_FAULT && kept > 0; k++) {
        const row_pair offered = pair_at(all, k, state->room), pair = pair_at(all, k, kept);
        if (k > last_along || !can_copy_in_place(context, &offered))
            copy_afterwards(context, state, &pair);
    }
    return report;
}
