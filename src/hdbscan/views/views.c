#include "hdbscan/views/views.h"

#include "core/staging.h"
#include "primitives/scan/arrays.h"

lowest_state shoal_find_lowest_rows(shoal_context *context, const dendrogram *tree) {
    const view_kernels *kernels = KERNELS(context, view_kernels);
    const size_t bytes = sizeof(uint32_t) * (size_t)tree->nodes;
    lowest_state state = {*tree, shoal_reserve(context, context->computes_on, bytes), 0};
    shoal_call_phase(context, "lowest", 0.2);
    context->backend->fill(context, state.lowest, 0x7f, bytes); /* above any row, also as int32 */
    kernels->lower_by_point(context, &state, tree->points);
    for (int level = 0; level < tree->levels; level++) {
        const range nodes = level_of(tree->level_starts, level);
        shoal_scan_in_place(context, SHOAL_OP_MIN, (int32_t *)state.lowest, tree->chain_ends,
                            nodes);
        state.first = nodes.begin;
        kernels->lower_by_chain(context, &state, length_of(nodes));
    }
    return state;
}

bool shoal_open_table(shoal_context *context, table_call *call) {
    if (!call->n_rows)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "n_rows is NULL; it must receive the length");
    *call->n_rows = 0;
    for (int k = 0; k < TABLE_COLUMNS; k++)
        if (!shoal_check_room(context, call->columns[k].name, call->columns[k].array,
                              k == 0 ? SHOAL_FLOAT64 : SHOAL_INT32))
            return false;
    return shoal_check_all_apart(context, call->columns, TABLE_COLUMNS, TABLE_COLUMNS) &&
           shoal_check_hierarchy(context, call->hierarchy) &&
           shoal_call_on_hierarchy(context, call->hierarchy) && call->hierarchy->tree.points > 0;
}

void shoal_stage_table(shoal_context *context, table_call *call, int64_t rows) {
    for (int k = 0; k < TABLE_COLUMNS; k++)
        call->staged[k] = shoal_stage_rows(context, call->columns[k], rows);
    *call->n_rows = rows;
}

void shoal_deliver_table(shoal_context *context, const table_call *call) {
    const shoal_array *outputs[TABLE_COLUMNS];
    for (int k = 0; k < TABLE_COLUMNS; k++)
        outputs[k] = call->columns[k].array;
    if (!failed(context))
        shoal_deliver_columns(context, call->staged, outputs, TABLE_COLUMNS, *call->n_rows);
}

shoal_status shoal_run_view(shoal_context *context, shoal_attempt *attempt, void *call) {
    return shoal_call_run(context, attempt, call);
}
