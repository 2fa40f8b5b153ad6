/* Building the tree of boxes: see neighbors/tree_build.h. */
#include "neighbors/search.h"
#include "primitives/sort/sort.h"

typedef struct tree_job {
    search_state *state;
    sort_job sort;
} tree_job;

static int64_t whole_leaves(int64_t count) {
    return divide_up(count, FAN) * FAN;
}

static void plan_tree(scratch_plan *plan, void *opaque) {
    tree_job *job = opaque;
    search_state *state = job->state;
    box_tree *tree = &state->tree;
    const int32_t count = state->points.input.count, leaves = nodes_at(count, 0);
    const int64_t nodes = (int64_t)tree->first_group[tree->levels] * FAN;
    for (int side = 0; side < 2; side++)
        job->sort.values[side] = PLAN_ARRAY(plan, int32_t, count);
    const size_t lasting = plan->used;
    for (int side = 0; side < 2; side++)
        job->sort.keys[side] = plan_bytes(plan, (size_t)tree->key_bytes * (size_t)count);
    job->sort.workspace = plan_bytes(plan, job->sort.workspace_bytes);
    tree->splits = PLAN_ARRAY(plan, tree_split, leaves);

    plan->used = lasting;
    state->points.leaves = PLAN_ARRAY(plan, float, whole_leaves(count) * tree->axes);
    if (!state->same_points)
        state->queries.leaves =
            PLAN_ARRAY(plan, float, whole_leaves(state->queries.input.count) * tree->axes);
    tree->boxes = PLAN_ARRAY(plan, float, 2 * nodes * tree->axes);
    tree->periods = PLAN_ARRAY(plan, float, is_plain(state->rule) ? 0 : (int64_t)FAN * tree->axes);
    tree->sets = PLAN_ARRAY(plan, int32_t, nodes);
    tree->core_masks = PLAN_ARRAY(plan, uint32_t, leaves);
}

static void sort_into_leaves(shoal_context *context, tree_job *job) {
    search_state *state = job->state;
    box_tree *tree = &state->tree;
    const int32_t count = state->points.input.count;
    /* With few axes, each comes up often enough for a sort to make several splits along it. */
    const int splits_at_once = state->points.input.dimensions <= 5 ? 2 : 1;
    state->level = 0;
    for (tree->span_bits = bit_width((uint64_t)count - 1); tree->span_bits > FAN_BITS;
         tree->span_bits -= splits_at_once, state->level++) {
        const int64_t spans = divide_up(count, (int64_t)1 << tree->span_bits);
        state->points.rows = job->sort.values[0];
        tree->keys = job->sort.keys[0];
        KERNELS(context, search_kernels)->choose_split(context, state, spans);
        KERNELS(context, search_kernels)->key_by_split(context, state, count);
        job->sort.key_bits = SPLIT_KEY_BITS + bit_width((uint64_t)spans - 1);
        shoal_sort(context, &job->sort);
        state->points.rows = job->sort.values[0];
    }
}

void shoal_build_tree(shoal_context *context, search_state *state, double unit) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    const int32_t count = state->points.input.count;
    box_tree *tree = &state->tree;
    tree->used_axes = state->points.input.dimensions + (state->points.input.groups != NULL);
    tree->axes = (int32_t)divide_up(tree->used_axes, kernels->leaf_axes) * kernels->leaf_axes;
    tree->scale = ldexp(1, -ilogb(unit));
    tree->clamp = ldexp(1, 62 - bit_width((uint64_t)tree->axes));
    /* A single axis is folded later, since what it overlays has no other to keep it apart. */
    tree->crease = state->points.input.dimensions == 1 ? 0x1p22 : 0x1p17;
    tree->key_bytes = SPLIT_KEY_BITS + bit_width((uint64_t)count >> (FAN_BITS + 1)) <= 32 ? 4 : 8;
    do
        tree->first_group[tree->levels + 1] =
            tree->first_group[tree->levels] + nodes_at(count, tree->levels + 1);
    while (nodes_at(count, ++tree->levels) > 1);
    tree_job job = {state,
                    {.count = count,
                     .key_bytes = tree->key_bytes,
                     .workspace_bytes = shoal_sort_workspace_bytes(context, count)}};
    if (!shoal_reserve_planned(context, plan_tree, &job))
        return;

    sort_into_leaves(context, &job);
    if (!is_plain(state->rule))
        kernels->store_period(context, state, tree->axes);
    kernels->store_point(context, state, whole_leaves(count));
    if (state->same_points)
        state->queries = state->points;
    else
        kernels->store_query(context, state, whole_leaves(state->queries.input.count));
    for (state->level = 0; state->level < tree->levels; state->level++)
        kernels->bound_node(context, state, whole_leaves(nodes_at(count, state->level)));
}
