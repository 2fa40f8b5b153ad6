/* DBSCAN on a grid, for one to three dimensions: see dbscan/grid/state.h. */
#include "dbscan/grid/layout.h"
#include "dbscan/method.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/sort/sort.h"

/* Room for one deferred pair of nodes to so many points. If there are more, the box tree runs. */
enum { POINTS_PER_HEAVY_PAIR = 2 };

/* About the candidates that a point tests, for each neighbour that it needs. */
#define TESTS_PER_SAMPLE 30.0

typedef struct grid_job {
    shoal_context *context;
    const shoal_backend *backend;
    const grid_kernels *kernels;
    const dbscan_problem *problem;
    grid_state state;
    int32_t count;
    int axes;
    double eps;
    void *workspace; /* for sorting and ranking */
    size_t workspace_bytes;
    uint64_t *spare_curve_keys;
    int32_t *spare_curve_order;
} grid_job;

/* ---- Memory ---------------------------------------------------------------------------------- */

static cloud plan_cloud(scratch_plan *plan, const grid_job *job) {
    const int64_t capacity = (int64_t)job->count + CLOUD_PADDING;
    return (cloud){plan_bytes(plan, job->kernels->point_bytes * (size_t)capacity), capacity};
}

static void plan_crowds(scratch_plan *plan, grid_job *job) {
    crowd_tree *tree = &job->state.crowds;
    const size_t leaves = (size_t)divide_up(job->count, 1 << LEAF_BITS);
    tree->node_boxes = plan_bytes(plan, job->kernels->box_bytes * leaves);
    tree->boxes = plan_bytes(plan, job->kernels->box_bytes * (leaves * 3 / 2 + BOX_TREE_LEVELS));
    tree->order = PLAN_ARRAY(plan, int32_t, job->count);
    job->spare_curve_order = PLAN_ARRAY(plan, int32_t, job->count);
    const size_t until_sorted = plan->used;
    tree->keys = PLAN_ARRAY(plan, uint64_t, job->count);
    job->spare_curve_keys = PLAN_ARRAY(plan, uint64_t, job->count);
    plan->used = until_sorted;
    tree->followers = plan_cloud(plan, job);
}

/* The plan depends on the number of points alone, never on eps or where they lie. */
static void plan_grid(scratch_plan *plan, void *opaque) {
    grid_job *job = opaque;
    grid_state *grid = &job->state;
    const int64_t count = job->count, words = bitmap_words(count);
    grid->extent = PLAN_ARRAY(plan, grid_extent, 1);
    grid->counters = PLAN_ARRAY(plan, grid_counters, 1);
    job->workspace = plan_bytes(plan, job->workspace_bytes);
    grid->table.starts = PLAN_ARRAY(plan, int32_t, shoal_grid_table_capacity(job->count));
    grid->packed.points = plan_cloud(plan, job);
    grid->first_follower = PLAN_ARRAY(plan, int32_t, count + 1);
    grid->parent = PLAN_ARRAY(plan, int32_t, count);
    grid->packed.keys = PLAN_ARRAY(plan, uint64_t, count + CLOUD_PADDING);
    grid->packed.rows = PLAN_ARRAY(plan, int32_t, count);
    grid->packed.near_rows = PLAN_ARRAY(plan, uint16_t, count);

    const size_t until_packed = plan->used;
    grid->sorted.keys = PLAN_ARRAY(plan, uint64_t, count + CLOUD_PADDING);
    grid->sorted.rows = PLAN_ARRAY(plan, int32_t, count);
    grid->sorted.near_rows = PLAN_ARRAY(plan, uint16_t, count);
    grid->sorted.points = plan_cloud(plan, job);
    grid->core = PLAN_ARRAY(plan, bitmap_word, words);
    grid->leaders = PLAN_ARRAY(plan, bitmap_word, words);
    if (grid->input.weights.data)
        grid->coarse_weights = PLAN_ARRAY(plan, int32_t, count + CLOUD_PADDING);

    plan->used = until_packed;
    grid->root = PLAN_ARRAY(plan, int32_t, count + CLOUD_PADDING);
    const size_t for_one_phase = plan->used;
    grid->unfinished = PLAN_ARRAY(plan, bitmap_word, words);
    grid->unfinished_rows = PLAN_ARRAY(plan, uint8_t, count);
    grid->unfinished_nodes = PLAN_ARRAY(plan, int32_t, count);
    grid->heavy_capacity = job->count / POINTS_PER_HEAVY_PAIR;
    grid->heavy_pairs = PLAN_ARRAY(plan, node_pair, grid->heavy_capacity);

    plan->used = for_one_phase;
    plan_crowds(plan, job);

    plan->used = for_one_phase;
    grid->lowest = PLAN_ARRAY(plan, uint32_t, count);
    grid->first_cores = PLAN_ARRAY(plan, bitmap_word, words);
}

/* ---- Steps that several phases share --------------------------------------------------------- */

static void run(grid_job *job, shoal_kernel *kernel, int64_t items) {
    kernel(job->context, &job->state, items);
}

static void mark_and_rank(grid_job *job, shoal_mark_kernel *kernel, int64_t items,
                          bitmap_word *marks, int32_t *total) {
    kernel(job->context, &job->state, items, marks);
    shoal_rank_bitmap(job->context, marks, items, total, job->workspace);
}

/* All zeros once the call has failed, which leaves later phases nothing to do. */
static grid_counters fetch_counters(grid_job *job) {
    grid_counters counters = {0};
    job->backend->fetch(job->context, &counters, job->state.counters, sizeof counters);
    return counters;
}

/* A point tests the candidates around it until it has enough, which with weights may be never. */
static void expect_counting(grid_job *job) {
    const double each =
        job->state.input.weights.data ? job->count : TESTS_PER_SAMPLE * job->state.min_samples;
    shoal_call_at_worst(job->context, each * job->count);
}

static void sort(grid_job *job, sort_job *sorting) {
    sorting->workspace = job->workspace;
    sorting->workspace_bytes = job->workspace_bytes;
    shoal_sort(job->context, sorting);
}

/* ---- Phases ---------------------------------------------------------------------------------- */

static bool find_extent(grid_job *job, grid_extent *extent) {
    shoal_call_phase(job->context, "extent", 0.02);
    job->backend->fill(job->context, job->state.extent, 0xff, sizeof *extent);
    run(job, job->kernels->widen_extent, divide_up(job->count, BOUNDS_BATCH));
    *extent = (grid_extent){.first_bad_row = NO_BAD_ROW};
    job->backend->fetch(job->context, extent, job->state.extent, sizeof *extent);
    return shoal_check_finite(job->context, "points", extent->first_bad_row);
}

/* The packed arrays are still free, and serve as the sort's spares. Narrow keys use the halves of
 * the spare, so that the gather can widen them into the sorted array. */
static void sort_points(grid_job *job) {
    grid_state *grid = &job->state;
    const ordered_points sorted = grid->sorted, spare = grid->packed;
    shoal_call_phase(job->context, "sort", 0.15);
    const bool narrow = has_narrow_keys(&grid->layout);
    uint32_t *halves = (uint32_t *)spare.keys;
    sort_job sorting = {.keys = {sorted.keys, spare.keys},
                        .values = {sorted.rows, spare.rows},
                        .count = job->count,
                        .key_bytes = narrow ? 4 : 8,
                        .key_bits = grid->layout.key_bits};
    if (narrow) {
        sorting.keys[0] = halves;
        sorting.keys[1] = halves + job->count;
    }
    job->backend->fill(job->context, grid->counters, 0, sizeof *grid->counters);
    grid->sort_keys = sorting.keys[0];
    grid->sort_rows = sorting.values[0];
    run(job, job->kernels->make_key, job->count);
    sort(job, &sorting);

    shoal_call_phase(job->context, "gather", 0.08);
    grid->sort_keys = sorting.keys[0];
    grid->sort_rows = sorting.values[0];
    run(job, job->kernels->gather_point, job->count);
}

static void scatter_points(grid_job *job) {
    for (int attempt = 0; attempt < SCATTER_ATTEMPTS; attempt++) {
        shoal_grid_lay_scattered(&job->state, job->axes, job->eps, attempt);
        sort_points(job);
        run(job, job->kernels->check_key, job->count);
        if (!fetch_counters(job).keys_clash)
            return;
    }
    shoal_fail(job->context, SHOAL_ERROR_INTERNAL, "the cell keys clashed in all %d attempts",
               SCATTER_ATTEMPTS);
}

static void find_core_points(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "count", 0.22);
    if (grid->link_all)
        return;
    grid->table.keys = grid->sorted.keys;
    grid->table.key_count = job->count;
    KERNELS(job->context, key_table_kernels)->fill(job->context, &grid->table);
    expect_counting(job);
    if (grid->input.weights.data) {
        grid->full = grid->leaders; /* not yet in use */
        run(job, job->kernels->gather_weight, job->count);
        run(job, job->kernels->mark_full_sub_cells, bitmap_words(job->count));
        job->kernels->is_heavy(job->context, grid, job->count, grid->core);
    } else {
        job->kernels->is_core(job->context, grid, job->count, grid->core);
    }
    shoal_settle_cores(job->context, job->problem, grid->core, grid->sorted.rows);
    shoal_rank_bitmap(job->context, grid->core, job->count, &grid->counters->cores, job->workspace);
}

static void pack_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "pack", 0.08);
    mark_and_rank(job, job->kernels->is_leader, job->count, grid->leaders, &grid->counters->nodes);
    const grid_counters counters = fetch_counters(job);
    grid->nodes = counters.nodes;
    grid->cores = grid->link_all ? job->count : counters.cores;
    run(job, job->kernels->pack_point, job->count);
    grid->table.keys = grid->packed.keys;
    grid->table.key_count = grid->nodes;
    if (grid->link_all)
        KERNELS(job->context, key_table_kernels)->fill(job->context, &grid->table);
    else
        run(job, job->kernels->point_entries_at_nodes, grid->table.entries / ENTRY_GROUP);
}

static void link_small_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    const int64_t rows = (int64_t)grid->nodes * job->kernels->rows_behind;
    if (rows <= job->backend->items_at_once) {
        run(job, job->kernels->link_rest_by_row, rows);
        return;
    }
    shoal_rank_bitmap(job->context, grid->unfinished, grid->nodes, &grid->counters->unfinished,
                      job->workspace);
    run(job, job->kernels->list_unfinished, grid->nodes);
    run(job, job->kernels->link_rest, fetch_counters(job).unfinished);
}

/* Returns whether huge nodes are left undecided. */
static bool link_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "sample", 0.15);
    job->kernels->link_sample(job->context, grid, grid->nodes, grid->unfinished);

    shoal_call_phase(job->context, "link", 0.1);
    run(job, job->kernels->snapshot_root, grid->nodes);
    link_small_nodes(job);
    const grid_counters counters = fetch_counters(job);
    if (counters.crowded)
        return true;
    run(job, job->kernels->link_heavy_pair, counters.heavy_pairs);
    return counters.may_be_crowded && fetch_counters(job).crowded;
}

static void build_box_tree(grid_job *job, int32_t followers) {
    crowd_tree *tree = &job->state.crowds;
    int32_t boxes = (int32_t)divide_up(followers, 1 << LEAF_BITS);
    for (int level = 0; level < BOX_TREE_LEVELS; level++) {
        tree->top_level = tree->building_level = level;
        tree->level_start[level + 1] = tree->level_start[level] + boxes;
        run(job, job->kernels->box_branch, boxes);
        if (boxes <= 1)
            break;
        boxes = (int32_t)divide_up(boxes, 1 << BRANCH_BITS);
    }
}

static void link_crowds(grid_job *job) {
    grid_state *grid = &job->state;
    crowd_tree *tree = &grid->crowds;
    const int32_t followers = grid->cores - grid->nodes;
    const int node_bits = bit_width((uint64_t)grid->nodes);
    shoal_call_phase(job->context, "crowds", 0.02);
    tree->curve_bits = (64 - node_bits) / job->axes;
    run(job, job->kernels->box_node, grid->nodes);
    run(job, job->kernels->make_curve_key, followers);
    sort_job sorting = {.keys = {tree->keys, job->spare_curve_keys},
                        .values = {tree->order, job->spare_curve_order},
                        .count = followers,
                        .key_bytes = sizeof *tree->keys,
                        .key_bits = node_bits + tree->curve_bits * job->axes};
    sort(job, &sorting);
    tree->order = sorting.values[0];
    run(job, job->kernels->gather_follower, followers);
    build_box_tree(job, followers);
    run(job, job->kernels->snapshot_root, grid->nodes);
    shoal_call_at_worst(job->context, (double)grid->cores * grid->cores);
    run(job, job->kernels->link_by_tree, grid->cores);
}

static void number_clusters(grid_job *job) {
    grid_state *grid = &job->state;
    const shoal_backend *backend = job->backend;
    shoal_call_phase(job->context, "number", 0.04);
    backend->fill(job->context, grid->lowest, 0xff, sizeof *grid->lowest * (size_t)grid->nodes);
    backend->fill(job->context, grid->first_cores, 0,
                  sizeof *grid->first_cores * (size_t)bitmap_words(job->count));
    run(job, job->kernels->lower_root, grid->nodes);
    run(job, job->kernels->mark_first_core, grid->nodes);
    shoal_rank_bitmap(job->context, grid->first_cores, job->count, &grid->counters->clusters,
                      job->workspace);
}

static void label_points(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "label", 0.04);
    job->backend->fill(job->context, grid->coded_labels, 0xff,
                       sizeof *grid->coded_labels * (size_t)job->count);
    run(job, job->kernels->label_leader, grid->nodes);
    run(job, job->kernels->label_follower, grid->cores - grid->nodes);
    if (job->problem->seam)
        shoal_settle_labels(job->context, job->problem, &grid->counters->clusters, grid->root,
                            grid->nodes);
    shoal_call_phase(job->context, "border", 0.08);
    expect_counting(job);
    run(job, job->kernels->label_border, job->count - grid->cores);
}

static const grid_kernels *kernels_for(const shoal_context *context, const input_points *input,
                                       shoal_metric metric) {
    enum { SLICED = 2 };
    static const grid_kernels *const variants[][2][BUILD_CUDA + 1] = {
        {BUILDS_OF(grid_32_2), BUILDS_OF(grid_32_3)},
        {BUILDS_OF(grid_64_2), BUILDS_OF(grid_64_3)},
        [SLICED] = {BUILDS_OF(grid_sliced_2), BUILDS_OF(grid_sliced_3)},
    };
    const int kind = uses_squares(metric) ? input->is_float64 : SLICED;
    return variants[kind][input->dimensions == 3][context->build];
}

int32_t shoal_dbscan_grid(shoal_context *context, const dbscan_problem *problem) {
    const shoal_backend *backend = context->backend;
    const input_points *input = &problem->input;
    const shoal_metric metric = problem->space->rule.metric;
    const size_t sort_bytes = shoal_sort_workspace_bytes(context, input->count);
    grid_job job = {
        .context = context,
        .backend = backend,
        .kernels = kernels_for(context, input, metric),
        .problem = problem,
        .state = {.input = *input,
                  .reach = pair_test_of(metric, problem->bound),
                  .min_samples = problem->min_samples,
                  .link_all = problem->min_samples <= 2 && !input->weights.data,
                  .weighing = problem->weighing,
                  .coded_labels = problem->coded_labels},
        .count = input->count,
        .axes = SHOAL_MAX(input->dimensions, 2),
        .eps = radius_of(metric, problem->bound),
        .workspace_bytes = SHOAL_MAX(sort_bytes, RANK_WORKSPACE_BYTES),
    };
    grid_extent extent;
    if (!shoal_reserve_planned(context, plan_grid, &job) || !find_extent(&job, &extent))
        return 0;
    if (problem->min_samples > job.count && !input->weights.data && !problem->seam) {
        backend->fill(context, problem->coded_labels, 0xff, sizeof(int32_t) * (size_t)job.count);
        return 0;
    }
    if (shoal_grid_lay_boxed(&job.state, job.axes, job.eps, &extent))
        sort_points(&job);
    else if (uses_squares(metric))
        scatter_points(&job);
    else
        return TOO_WIDE_FOR_GRID;
    find_core_points(&job);
    pack_nodes(&job);
    if (link_nodes(&job))
        link_crowds(&job);
    number_clusters(&job);
    label_points(&job);
    return fetch_counters(&job).clusters;
}
