/* A tree with times is built with its slabs for groups. */
#include "neighbors/tree/slabs.h"

#include "neighbors/tree/build.h"
#include "space/space.h"

enum {
    /* With no more slabs in a group, rounding moves a time by far less than the margin below. */
    MOST_SLAB_BITS = 30,
    LEAST_ROWS_PER_SLAB = 4, /* with fewer, only the slabs that have any are numbered */
};

#define SLAB_MARGIN (1 + 0x1p-16)

static void size_slabs(slab_state *state, time_extent extent) {
    const tree_times *times = &state->tree.times;
    const uint64_t latest = ~extent.inverted_latest;
    state->earliest = extent.earliest;
    if (times->are_floats) {
        const double half_span =
            from_ordered_bits(latest) / 2 - from_ordered_bits(extent.earliest) / 2;
        state->half_length =
            fmax(fmax(times->eps / 2 * SLAB_MARGIN, ldexp(half_span, -MOST_SLAB_BITS)), MIN_EPS);
        state->slabs_in_group = (int64_t)(half_span / state->half_length) + 1;
    } else {
        const uint64_t span = latest - extent.earliest;
        state->ticks = SHOAL_MAX(times->ticks, (span >> MOST_SLAB_BITS) + 1);
        state->slabs_in_group = (int64_t)(span / state->ticks) + 1;
    }
}

/* Makes the slabs the input's groups. */
static bool cut_into_slabs(shoal_context *context, slab_state *state) {
    const slab_kernels *kernels = KERNELS(context, slab_kernels);
    const shoal_device device = context->computes_on;
    input_points *input = &state->tree.points.input;
    time_extent extent = {0};
    state->extent = shoal_reserve(context, device, sizeof extent);
    context->backend->fill(context, state->extent, 0xff, sizeof extent);
    kernels->find_time_extent(context, state, divide_up(input->count, TIME_BATCH));
    context->backend->fetch(context, &extent, state->extent, sizeof extent);
    if (failed(context))
        return false;
    size_slabs(state, extent);
    const int64_t slabs = state->slabs_in_group * (input->groups ? input->group_count : 1);
    if (slabs <= input->count / LEAST_ROWS_PER_SLAB)
        state->slabs = shoal_reserve(context, device, sizeof(int32_t) * (size_t)input->count);
    else
        state->wide_slabs = shoal_reserve(context, device, sizeof(int64_t) * (size_t)input->count);
    kernels->find_slab(context, state, input->count);
    column_state numbered = {.values = {(char *)state->wide_slabs, sizeof(int64_t), SHOAL_INT64},
                             .count = input->count};
    if (state->wide_slabs)
        shoal_number_groups(context, &numbered);
    input->groups = state->tree.times.slabs = state->wide_slabs ? numbered.numbers : state->slabs;
    input->group_count = state->wide_slabs ? numbered.distinct_count : (int32_t)slabs;
    return !failed(context);
}

static void plan_times(scratch_plan *plan, void *opaque) {
    slab_state *state = opaque;
    const input_points *input = &state->tree.points.input;
    state->tree.times.of_places = PLAN_ARRAY(plan, uint64_t, whole_blocks(input->count));
    state->tree.times.reaches = PLAN_ARRAY(plan, range, input->group_count);
    state->slab_extents = PLAN_ARRAY(plan, time_extent, input->group_count);
}

bool shoal_build_timed_tree(shoal_context *context, point_tree *tree, row_times times) {
    if (!times.values.data)
        return shoal_build_tree(context, tree);
    const slab_kernels *kernels = KERNELS(context, slab_kernels);
    slab_state state = {.tree = *tree, .given = times, .groups = tree->points.input.groups};
    const input_points *input = &state.tree.points.input;
    state.tree.times = (tree_times){.are_floats = is_float_dtype(times.values.dtype),
                                    .eps = times.eps,
                                    .ticks = times.eps < 0x1p64 ? (uint64_t)times.eps : UINT64_MAX};
    shoal_call_phase(context, "slabs", 0.02);
    if (!cut_into_slabs(context, &state) || !shoal_build_tree(context, &state.tree) ||
        !shoal_reserve_planned(context, plan_times, &state))
        return false;
    context->backend->fill(context, state.slab_extents, 0xff,
                           sizeof *state.slab_extents * (size_t)input->group_count);
    kernels->place_times(context, &state, input->count);
    kernels->find_reach(context, &state, input->group_count);
    *tree = state.tree;
    /* The reaches keep the groups apart from here on. */
    tree->points.input.groups = tree->group_starts = NULL;
    return !failed(context);
}
