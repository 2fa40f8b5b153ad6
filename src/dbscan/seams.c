/* A method's side of a dbscan_seam. */
#include "core/staging.h"
#include "dbscan/method.h"

void shoal_settle_cores(shoal_context *context, const dbscan_problem *problem, bitmap_word *core,
                        row_list rows) {
    if (!problem->seam)
        return;
    const int32_t count = problem->input.count;
    shoal_call_phase(context, "seams", 0);
    const seam_state state = {.marks = core,
                              .rows = rows,
                              .copied = problem->seam->copied,
                              .first_ghost = problem->seam->first_ghost,
                              .core = shoal_reserve(context, context->computes_on, (size_t)count)};
    KERNELS(context, label_kernels)->tell_core(context, &state, count);
    problem->seam->settle_cores(context, problem->seam->user, state.core);
    KERNELS(context, label_kernels)->is_told_core(context, &state, count, core);
}

void shoal_settle_labels(shoal_context *context, const dbscan_problem *problem, int32_t *clusters,
                         int32_t *own_labels, int32_t own_count) {
    const shoal_backend *backend = context->backend;
    int32_t count = 0;
    shoal_call_phase(context, "seams", 0);
    backend->fetch(context, &count, clusters, sizeof count);
    const bool has_labels = count > 0;
    seam_state state = {.labels = problem->coded_labels};
    state.new_labels =
        problem->seam->settle_labels(context, problem->seam->user, problem->coded_labels, &count);
    if (!has_labels)
        return;
    KERNELS(context, label_kernels)->relabel(context, &state, problem->input.count);
    state.labels = own_labels;
    KERNELS(context, label_kernels)->relabel(context, &state, own_count);
    const shoal_array from = shoal_vector(&count, SHOAL_INT32, 1);
    const shoal_array to = shoal_packed_like(&from, clusters, context->computes_on);
    shoal_move(context, &from, &to);
}
