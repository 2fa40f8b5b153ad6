#include "neighbors/tree/build.h"

#include "core/overlap.h"
#include "neighbors/tree/state.h"
#include "primitives/sort/sort.h"
#include "space/points.h"

/* A curve is given up if a point's cell has this many others, on average. A finer one comes
 * next. */
enum {
    NARROW_KEY_BITS = 32,
    MOST_IN_NARROW_CELLS = 24,
    WIDE_KEY_BITS = 56,
    MOST_IN_WIDE_CELLS = 96
};

enum { MAX_CELL_BITS = 30 };

typedef struct tree_job {
    build_state state;
    sort_job sort;
} tree_job;

static void plan_tree(scratch_plan *plan, void *opaque) {
    tree_job *job = opaque;
    point_tree *tree = &job->state.tree;
    const int32_t count = tree->points.input.count, leaves = nodes_at(count, 0);
    for (int side = 0; side < 2; side++)
        job->sort.values[side] = PLAN_ARRAY(plan, int32_t, count);
    tree->curve.leaf_keys = PLAN_ARRAY(plan, uint64_t, leaves);
    const size_t lasting = plan->used;
    for (int side = 0; side < 2; side++)
        job->sort.keys[side] = PLAN_ARRAY(plan, uint64_t, count);
    job->sort.workspace = plan_bytes(plan, job->sort.workspace_bytes);
    job->state.extent = PLAN_ARRAY(plan, tree_extent, 1);
    job->state.crowding = PLAN_ARRAY(plan, uint64_t, 1);
    job->state.splits = PLAN_ARRAY(plan, tree_split, leaves);

    plan->used = lasting;
    const size_t block = block_bytes(tree, &tree->points);
    tree->points.leaves = plan_bytes(plan, block * (size_t)leaves);
    tree->boxes = plan_bytes(plan, 2 * block * (size_t)tree->first_family[tree->levels]);
    tree->least_rows = PLAN_ARRAY(plan, int32_t, node_count(tree));
    if (tree->points.input.groups)
        tree->group_starts = PLAN_ARRAY(plan, int32_t, group_start_count(tree));
}

static void shape_tree(const shoal_context *context, point_tree *tree) {
    const input_points *input = &tree->points.input;
    tree->chunk_bits = context->backend->lanes == 1 ? 0
                       : (input->dimensions <= 2 && is_plain(tree->rule)) || input->is_float64
                           ? 1
                           : WIDE_CHUNK_BITS;
    tree->axes = (int32_t)(divide_up(input->dimensions, 1 << tree->chunk_bits) << tree->chunk_bits);
    tree->levels = tree->first_family[0] = 0;
    do
        tree->first_family[tree->levels + 1] =
            tree->first_family[tree->levels] + nodes_at(input->count, tree->levels + 1);
    while (nodes_at(input->count, ++tree->levels) > 1);
}

static void survey(shoal_context *context, const build_state *state) {
    const column rows = rows_as_column(&state->stored.input);
    const int64_t batches = divide_up(state->stored.input.count, EXTENT_BATCH),
                  early = shoal_begin_ahead(context, &rows, 1, batches, EXTENT_BATCH);
    context->backend->fill(context, state->extent, 0xff, sizeof *state->extent);
    shoal_launch_in_two(context, KERNELS(context, build_kernels)->survey_points, state, early,
                        batches);
}

static bool fetch_extent(shoal_context *context, const char *name, const build_state *state,
                         tree_extent *extent) {
    *extent = (tree_extent){.first_bad_row = NO_BAD_ROW};
    context->backend->fetch(context, extent, state->extent, sizeof *extent);
    return shoal_check_finite(context, name, extent->first_bad_row);
}

/* Runs the kernel that makes keys of this many bits, and sorts the rows by them. */
static void sort_rows(shoal_context *context, tree_job *job, shoal_kernel *make_keys, int64_t items,
                      int key_bits) {
    build_state *state = &job->state;
    state->has_wide_keys = key_bits > NARROW_KEY_BITS;
    job->sort.key_bytes = state->has_wide_keys ? sizeof(uint64_t) : sizeof(uint32_t);
    job->sort.key_bits = key_bits;
    state->keys = job->sort.keys[0];
    state->tree.points.rows = job->sort.values[0];
    make_keys(context, state, items);
    if (key_bits > 0)
        shoal_sort(context, &job->sort);
    state->keys = job->sort.keys[0];
    state->tree.points.rows = job->sort.values[0];
}

static int group_bits(const input_points *input) {
    return input->groups ? bit_width((uint64_t)input->group_count) : 0;
}

/* Returns whether its cells are fine enough. */
static bool order_by_curve(shoal_context *context, tree_job *job, const tree_extent *extent,
                           int key_bits, int most_in_cell) {
    const build_kernels *kernels = KERNELS(context, build_kernels);
    build_state *state = &job->state;
    const input_points *input = &state->tree.points.input;
    tree_curve *curve = &state->tree.curve;
    double side = 0;
    for (int axis = 0; axis < input->dimensions; axis++) {
        curve->origin[axis] = from_ordered_bits(extent->lower[axis]);
        side = fmax(side, -from_ordered_bits(extent->negated_upper[axis]) - curve->origin[axis]);
    }
    curve->cell_bits = SHOAL_MIN((key_bits - group_bits(input)) / input->dimensions, MAX_CELL_BITS);
    curve->scale = side > 0 ? ldexp(1 - 0x1p-20, curve->cell_bits) / side : 0;
    if (isinf(side) || isinf(curve->scale))
        return false;
    sort_rows(context, job, kernels->key_by_curve, divide_up(input->count, kernels->curve_batch),
              group_bits(input) + curve->cell_bits * input->dimensions);

    const int32_t leaves = nodes_at(input->count, 0);
    uint64_t crowding = 0;
    context->backend->fill(context, state->crowding, 0, sizeof crowding);
    kernels->survey_leaf(context, state, leaves);
    context->backend->fetch(context, &crowding, state->crowding, sizeof crowding);
    return crowding <= (uint64_t)most_in_cell * (uint64_t)leaves;
}

/* Sorts split spans of the points in halves, each along its own widest axis, until they are
 * leaves. */
static void order_by_splits(shoal_context *context, tree_job *job) {
    const build_kernels *kernels = KERNELS(context, build_kernels);
    build_state *state = &job->state;
    const input_points *input = &state->tree.points.input;
    const int64_t groups = input->groups ? input->group_count : 0;
    /* With few axes, each comes up often enough for a sort to make several splits along it. */
    const int splits_at_once = input->dimensions <= MAX_CURVE_AXES ? 2 : 1;
    state->tree.curve.leaf_keys = NULL;
    sort_rows(context, job, kernels->key_by_group, input->count, group_bits(input));
    for (state->span_bits = bit_width((uint64_t)input->count - 1); state->span_bits > FAN_BITS;
         state->span_bits -= splits_at_once) {
        const int64_t spans = divide_up(input->count, (int64_t)1 << state->span_bits);
        kernels->choose_split(context, state, spans);
        sort_rows(context, job, kernels->key_by_split, input->count,
                  SPLIT_KEY_BITS + bit_width((uint64_t)(spans - 1 + groups)));
    }
}

static void store(shoal_context *context, const build_state *state) {
    KERNELS(context, build_kernels)
        ->store_in_leaf(context, state, whole_blocks(state->stored.input.count));
}

bool shoal_build_tree(shoal_context *context, point_tree *tree) {
    const build_kernels *kernels = KERNELS(context, build_kernels);
    const input_points *input = &tree->points.input;
    shoal_call_phase(context, "order", 0.08);
    shape_tree(context, tree);
    tree_job job = {{.tree = *tree, .stored = tree->points},
                    {.count = input->count,
                     .workspace_bytes = shoal_sort_workspace_bytes(context, input->count)}};
    build_state *state = &job.state;
    tree_extent extent;
    shoal_reserve_planned(context, plan_tree, &job);
    survey(context, state);
    if (!fetch_extent(context, "points", state, &extent))
        return false;
    if (input->dimensions > kernels->most_curve_axes ||
        !(order_by_curve(context, &job, &extent, NARROW_KEY_BITS, MOST_IN_NARROW_CELLS) ||
          order_by_curve(context, &job, &extent, WIDE_KEY_BITS, MOST_IN_WIDE_CELLS)))
        order_by_splits(context, &job);

    shoal_call_phase(context, "boxes", 0.02);
    *tree = state->tree;
    state->stored = tree->points;
    store(context, state);
    for (state->level = 0; state->level < tree->levels; state->level++)
        kernels->bound_node(context, state,
                            whole_blocks(nodes_at(input->count, state->level)) * tree->axes);
    kernels->find_group_start(context, state, group_start_count(tree));
    return !failed(context);
}

static void plan_queries(scratch_plan *plan, void *opaque) {
    build_state *state = opaque;
    state->extent = PLAN_ARRAY(plan, tree_extent, 1);
    state->stored.leaves = plan_bytes(plan, block_bytes(&state->tree, &state->stored) *
                                                (size_t)nodes_at(state->stored.input.count, 0));
}

bool shoal_store_queries(shoal_context *context, const point_tree *tree, point_set *queries) {
    build_state state = {.tree = *tree, .stored = *queries};
    tree_extent extent;
    shoal_reserve_planned(context, plan_queries, &state);
    survey(context, &state);
    store(context, &state);
    *queries = state.stored;
    return fetch_extent(context, "queries", &state, &extent);
}

void shoal_find_on_curve(shoal_context *context, const point_tree *tree, const point_set *queries,
                         int32_t *homes) {
    const build_kernels *kernels = KERNELS(context, build_kernels);
    const build_state state = {.tree = *tree, .stored = *queries, .homes = homes};
    kernels->find_on_curve(context, &state, divide_up(queries->input.count, kernels->curve_batch));
}
