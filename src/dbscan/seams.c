/* A method's side of a dbscan_seam. */
#include "core/staging.h"
#include "dbscan/method.h"

void shoal_settle_cores(shoal_context *context, const dbscan_problem *problem, bitmap_word *core,
                        row_list rows) {
    const int32_t count = problem->input.count;
    const seam_state doubts = {.marks = core,
                               .rows = rows,
                               .never_core = problem->never_core,
                               .first_ghost = problem->seam ? problem->seam->first_ghost : count};
    if (problem->never_core)
        KERNELS(context, label_kernels)->stays_core(context, &doubts, count, core);
    if (!problem->seam)
        return;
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

static void plan_rivals(scratch_plan *plan, void *opaque) {
    rival_list *list = opaque;
    list->pairs = PLAN_ARRAY(plan, rival, list->room);
    list->found = PLAN_ARRAY(plan, uint64_t, 1);
}

void shoal_list_rivals(shoal_context *context, const dbscan_problem *problem, shoal_kernel *kernel,
                       const void *state, int64_t items, rival_list *list) {
    enum { POINTS_PER_RIVAL = 8 }; /* a first guess */
    if (!problem->rivals)
        return;
    const scratch_mark mark = shoal_mark_scratch(context);
    uint64_t found = (uint64_t)problem->input.count / POINTS_PER_RIVAL;
    do {
        shoal_rewind_scratch(context, mark);
        if (found > INT32_MAX)
            shoal_fail(context, SHOAL_ERROR_MEMORY, "a part has over 2^31 contested borders");
        list->room = (int32_t)SHOAL_MIN(found, INT32_MAX);
        if (!shoal_reserve_planned(context, plan_rivals, list))
            return;
        context->backend->fill(context, list->found, 0, sizeof found);
        kernel(context, state, items);
        context->backend->fetch(context, &found, list->found, sizeof found);
    } while (found > (uint64_t)list->room);
    *problem->rivals = (rival_list){list->pairs, (int32_t)found, list->found};
}
