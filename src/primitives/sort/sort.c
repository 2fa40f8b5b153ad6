#include "primitives/sort/sort.h"

#include "core/context.h"

size_t shoal_sort_workspace_bytes(shoal_context *context, int32_t count) {
    return KERNELS(context, sort_kernels)->workspace_bytes(context, count);
}

static void plan_spares(scratch_plan *plan, void *opaque) {
    sort_job *sort = opaque;
    sort->keys[1] = plan_bytes(plan, (size_t)sort->key_bytes * (size_t)sort->count);
    sort->values[1] = PLAN_ARRAY(plan, int32_t, sort->count);
    sort->workspace = plan_bytes(plan, sort->workspace_bytes);
}

bool shoal_reserve_spares(shoal_context *context, sort_job *sort) {
    sort->workspace_bytes = shoal_sort_workspace_bytes(context, sort->count);
    return shoal_reserve_planned(context, plan_spares, sort);
}

void shoal_plan_sort(scratch_plan *plan, sort_job *sort) {
    for (int side = 0; side < 2; side++) {
        sort->keys[side] = PLAN_ARRAY(plan, uint64_t, sort->count);
        sort->values[side] = PLAN_ARRAY(plan, int32_t, sort->count);
    }
    sort->workspace = plan_bytes(plan, sort->workspace_bytes);
}

void shoal_sort_by(shoal_context *context, sort_job *sort, shoal_kernel *make_key,
                   const void *state, int key_bits) {
    sort->key_bits = key_bits;
    sort->key_bytes = key_bits > 32 ? sizeof(uint64_t) : sizeof(uint32_t);
    make_key(context, state, sort->count);
    if (sort->count > 1 && key_bits > 0)
        shoal_sort(context, sort);
}

void shoal_sort(shoal_context *context, sort_job *sort) {
    KERNELS(context, sort_kernels)->sort(context, sort);
}
