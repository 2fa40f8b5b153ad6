/* DBSCAN on a grid, for one to three dimensions: see dbscan/grid/state.h. */
#include "core/overlap.h"
#include "dbscan/grid/layout.h"
#include "dbscan/method.h"
#include "neighbors/methods.h"
#include "primitives/bitmap_ranks.h"
#include "primitives/sort/sort.h"

enum {
    /* Room for one deferred pair of nodes to so many points. With more, the box tree runs. */
    POINTS_PER_HEAVY_PAIR = 5,
    HURRIED_HEAVY_TEAMS = 1024,
    EXTENT_TEAMS = 2048,      /* that the points are shared among, if that gives each from */
    LEAST_EXTENT_BATCH = 512, /* so many */
    MOST_EXTENT_BATCH = 8192, /* to so many */
    /* Fewer labels stay in a GPU's cache as they are scattered. */
    LEAST_LABELS_IN_TRANSIT = 6000000,
    /* Where a point tests more candidates than this, counting by a tree's nodes is quicker. */
    MOST_TESTS_IN_GRID = 1500,
    LEAST_SAMPLES_TO_DOUBT = 256, /* a lower min_samples never takes that many */
};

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
    void *rank_workspace;
    size_t sort_bytes, keyed_bytes;
    sort_job curve_sort;
} grid_job;

/* ---- Memory ---------------------------------------------------------------------------------- */

static size_t whole_lines(size_t bytes) {
    return (bytes + SCRATCH_ALIGNMENT - 1) / SCRATCH_ALIGNMENT * SCRATCH_ALIGNMENT;
}

static cloud plan_cloud(scratch_plan *plan, const grid_job *job, int64_t count) {
    const int64_t capacity = count + CLOUD_PADDING;
    return (cloud){plan_bytes(plan, job->kernels->point_bytes * (size_t)capacity), capacity};
}

/* The plan depends on the number of points alone, never on eps or where they lie. */
static void plan_grid(scratch_plan *plan, void *opaque) {
    grid_job *job = opaque;
    grid_state *grid = &job->state;
    const int64_t count = job->count, words = bitmap_words(count);
    grid->extent = PLAN_ARRAY(plan, grid_extent, 1);
    grid->counters = PLAN_ARRAY(plan, grid_counters, 1);
    if (job->kernels->deliver_labels)
        grid->tallies = PLAN_ARRAY(plan, grid_tallies, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
    grid->core = grid->unfinished = PLAN_ARRAY(plan, bitmap_word, words);
    grid->leaders = PLAN_ARRAY(plan, bitmap_word, words);
    grid->first_cores = PLAN_ARRAY(plan, bitmap_word, words);
    grid->packed.points = plan_cloud(plan, job, count);
    /* The packed keys, the sort's workspace and later the table, and the sorted keys: see
     * size_keys. */
    const size_t table_bytes = SHOAL_MAX(shoal_grid_table_bytes(&grid->input), job->sort_bytes);
    const size_t before = plan->used;
    job->keyed_bytes = whole_lines(2 * shoal_grid_key_bytes(job->count, true) + table_bytes);
    grid->packed.keys.data = plan_bytes(plan, job->keyed_bytes);
    grid->sorted.points = plan_cloud(plan, job, count);

    /* After packing, over the sorted keys and points. */
    plan->used = whole_lines(before + job->keyed_bytes - shoal_grid_key_bytes(job->count, false));
    grid->first_follower = PLAN_ARRAY(plan, int32_t, count + 1);
    grid->parent = PLAN_ARRAY(plan, int32_t, count);
    grid->root = PLAN_ARRAY(plan, int32_t, count + CLOUD_PADDING);
    grid->lowest = PLAN_ARRAY(plan, uint32_t, count);
    grid->unfinished_rows = PLAN_ARRAY(plan, uint8_t, count);
    grid->heavy_capacity = job->count / POINTS_PER_HEAVY_PAIR;
    grid->heavy_pairs = PLAN_ARRAY(plan, node_pair, grid->heavy_capacity);
}

/* Once the layout says how wide the keys are. */
static void size_keys(grid_job *job) {
    grid_state *grid = &job->state;
    const bool is_wide = !has_narrow_keys(&grid->layout);
    grid->sorted.keys.is_wide = grid->packed.keys.is_wide = is_wide;
    const size_t key_bytes = shoal_grid_key_bytes(job->count, is_wide);
    grid->sort_workspace = (char *)grid->packed.keys.data + key_bytes;
    grid->sorted.keys.data = (char *)grid->packed.keys.data + job->keyed_bytes - key_bytes;
    grid->table.starts = grid->sort_workspace;
}

static void plan_crowds(scratch_plan *plan, void *opaque) {
    grid_job *job = opaque;
    crowd_tree *tree = &job->state.crowds;
    sort_job *sort = &job->curve_sort;
    const size_t leaves = (size_t)divide_up(sort->count, 1 << LEAF_BITS);
    tree->node_boxes = plan_bytes(plan, job->kernels->box_bytes * leaves);
    for (int side = 0; side < 2; side++)
        sort->values[side] = PLAN_ARRAY(plan, int32_t, sort->count);
    const size_t until_sorted = plan->used;
    for (int side = 0; side < 2; side++)
        sort->keys[side] = PLAN_ARRAY(plan, uint64_t, sort->count);
    sort->workspace = plan_bytes(plan, sort->workspace_bytes);
    plan->used = until_sorted;
    const size_t boxes = leaves * 3 / 2 + BOX_TREE_LEVELS;
    tree->followers = plan_cloud(plan, job, sort->count);
    tree->boxes = plan_bytes(plan, job->kernels->box_bytes * boxes);
    tree->tilted_boxes = plan_bytes(plan, job->kernels->tilted_box_bytes * boxes);
}

/* ---- Steps that several phases share --------------------------------------------------------- */

static void run(grid_job *job, shoal_kernel *kernel, int64_t items) {
    kernel(job->context, &job->state, items);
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

/* The items for a kernel that takes so many points. */
static int32_t items_for(const grid_job *job, int32_t points) {
    return job->state.is_hurried ? job->count : points;
}

/* ---- Phases ---------------------------------------------------------------------------------- */

static bool find_extent(grid_job *job, grid_extent *extent) {
    shoal_call_phase(job->context, "extent", 0.02);
    const column rows = rows_as_column(&job->state.input);
    const int64_t batch = job->state.extent_batch, batches = divide_up(job->count, batch),
                  early = shoal_begin_ahead(job->context, &rows, 1, batches, batch);
    job->backend->fill(job->context, job->state.extent, 0xff, sizeof *extent);
    shoal_launch_in_two(job->context, job->kernels->widen_extent, &job->state, early, batches);
    *extent = (grid_extent){.first_bad_row = NO_BAD_ROW};
    job->backend->fetch(job->context, extent, job->state.extent, sizeof *extent);
    return shoal_check_finite(job->context, "points", extent->first_bad_row);
}

static bool can_carry_points(const grid_job *job) {
    const grid_state *grid = &job->state;
    return job->kernels->sort_carrying && !grid->input.groups && !grid->layout.scattered &&
           grid->layout.key_bits <= MOST_CARRIED_PASSES * DIGIT_BITS &&
           job->count <= MOST_CARRIED_POINTS;
}

/* The packed arrays are still free, and serve as the sort's spares. */
static void sort_points(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "sort", 0.15);
    size_keys(job);
    if (can_carry_points(job)) {
        run(job, job->kernels->sort_carrying, job->count);
        return;
    }
    int32_t *rows = grid->packed.points.data;
    sort_job sorting = {.keys = {grid->sorted.keys.data, grid->packed.keys.data},
                        .values = {rows, rows + job->count},
                        .count = job->count,
                        .key_bytes =
                            grid->sorted.keys.is_wide ? sizeof(uint64_t) : sizeof(uint32_t),
                        .key_bits = grid->layout.key_bits,
                        .workspace = grid->sort_workspace,
                        .workspace_bytes = job->sort_bytes};
    grid->sort_keys = grid->sorted.keys;
    grid->sort_rows = rows;
    run(job, job->kernels->make_key, job->count);
    shoal_sort(job->context, &sorting);

    shoal_call_phase(job->context, "gather", 0.08);
    grid->sort_keys.data = sorting.keys[0];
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
        job->backend->fill(job->context, job->state.counters, 0, sizeof(grid_counters));
    }
    shoal_fail(job->context, SHOAL_ERROR_INTERNAL, "the cell keys clashed in all %d attempts",
               SCATTER_ATTEMPTS);
}

static void fill_table(grid_job *job, key_list keys, int32_t count) {
    key_table *table = &job->state.table;
    table->keys = keys;
    table->key_count = count;
    KERNELS(job->context, key_table_kernels)->fill(job->context, table);
}

static bool counting_is_long(grid_job *job) {
    const grid_state *grid = &job->state;
    if (grid->reach.time_eps > 0) /* the bulk knows no time */
        return false;
    if (job->context->hooks.forced_method != SEARCH_AS_FITS)
        return job->context->hooks.forced_method == SEARCH_IN_BULK;
    if (job->count < MOST_TESTS_IN_GRID ||
        (!grid->coarse_weights && grid->min_samples < LEAST_SAMPLES_TO_DOUBT))
        return false;
    run(job, job->kernels->sample_counting, COUNTING_SAMPLES);
    return fetch_counters(job).sampled_tests > MOST_TESTS_IN_GRID * COUNTING_SAMPLES;
}

static void find_core_points(grid_job *job) {
    grid_state *grid = &job->state;
    const row_list rows = job->kernels->rows_of(&grid->sorted.points);
    shoal_call_phase(job->context, "count", 0.02);
    if (grid->link_all)
        return;
    fill_table(job, grid->sorted.keys, job->count);
    if (grid->input.weights.data) { /* in memory that is not yet in use */
        grid->coarse_weights = grid->packed.points.data;
        grid->full = grid->leaders;
        run(job, job->kernels->gather_weight, job->count);
        run(job, job->kernels->mark_full_sub_cells, bitmap_words(job->count));
    }
    if (counting_is_long(job)) {
        shoal_find_cores_in_bulk(job->context, job->problem, grid->core, rows);
        job->backend->fill(job->context, grid->near_rows, 0xff,
                           sizeof(int32_t) * (size_t)job->count);
    } else {
        shoal_call_phase(job->context, "count", 0.2);
        expect_counting(job);
        (grid->coarse_weights ? job->kernels->is_heavy
                              : job->kernels->is_core)(job->context, grid, job->count, grid->core);
    }
    shoal_settle_cores(job->context, job->problem, grid->core, rows);
    shoal_rank_bitmap(job->context, grid->core, job->count, &grid->counters->cores,
                      job->rank_workspace);
}

static void take_counts(grid_state *grid, grid_counters counters) {
    grid->nodes = counters.nodes;
    grid->cores = grid->link_all ? grid->input.count : counters.cores;
}

static void pack_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "pack", 0.08);
    if (grid->link_all && grid->is_hurried) /* a table of the nodes would need their number */
        fill_table(job, grid->sorted.keys, job->count);
    run(job, job->kernels->mark_leaders, job->count);
    shoal_rank_bitmap(job->context, grid->leaders, job->count, &grid->counters->nodes,
                      job->rank_workspace);
    take_counts(grid, grid->is_hurried ? (grid_counters){0} : fetch_counters(job));
    run(job, job->kernels->pack_points, job->count);
    run(job, job->kernels->open_nodes, job->count);
    grid->table.keys = grid->packed.keys;
    if (grid->link_all && !grid->is_hurried)
        fill_table(job, grid->packed.keys, grid->nodes);
    else
        run(job, job->kernels->point_entries_at_nodes, grid->table.entries / ENTRY_GROUP);
}

static void link_small_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    const int32_t nodes = items_for(job, grid->nodes);
    const int64_t rows = (int64_t)nodes * job->kernels->rows_behind;
    if (!job->kernels->list_unfinished) {
        run(job, job->kernels->snapshot_root, nodes);
        run(job, job->kernels->link_rest, nodes);
        return;
    }
    if (grid->is_hurried || rows <= job->backend->items_at_once) {
        run(job, job->kernels->snapshot_root, nodes);
        run(job, job->kernels->link_rest_by_row, rows);
        return;
    }
    shoal_rank_bitmap(job->context, grid->unfinished, nodes, &grid->counters->unfinished,
                      job->rank_workspace);
    run(job, job->kernels->list_unfinished, nodes);
    run(job, job->kernels->link_rest, fetch_counters(job).unfinished);
}

/* Returns whether huge nodes are known to be left undecided. In a hurry that shows only later. */
static bool link_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "sample", 0.15);
    job->kernels->link_sample(job->context, grid, items_for(job, grid->nodes), grid->unfinished);

    shoal_call_phase(job->context, "link", 0.1);
    link_small_nodes(job);
    const grid_counters counters = grid->is_hurried
                                       ? (grid_counters){.heavy_pairs = HURRIED_HEAVY_TEAMS}
                                       : fetch_counters(job);
    if (counters.crowded)
        return true;
    grid->heavy_teams = counters.heavy_pairs;
    run(job, job->kernels->link_heavy_pairs, grid->heavy_teams);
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
    if (uses_squares(job->state.reach.metric) && job->state.reach.time_eps == 0)
        run(job, job->kernels->tilt_branch, tree->level_start[tree->top_level + 1]);
}

static void link_crowds(grid_job *job) {
    grid_state *grid = &job->state;
    crowd_tree *tree = &grid->crowds;
    const int32_t followers = grid->cores - grid->nodes;
    const int node_bits = bit_width((uint64_t)grid->nodes);
    shoal_call_phase(job->context, "crowds", 0.02);
    const int axes = SHOAL_MAX(grid->input.dimensions, 2);
    tree->curve_bits = (64 - node_bits) / axes;
    sort_job *sorting = &job->curve_sort;
    *sorting = (sort_job){.count = followers,
                          .key_bytes = sizeof *tree->keys,
                          .key_bits = node_bits + tree->curve_bits * axes,
                          .workspace_bytes = shoal_sort_workspace_bytes(job->context, followers)};
    if (!shoal_reserve_planned(job->context, plan_crowds, job))
        return;
    tree->keys = sorting->keys[0];
    tree->order = sorting->values[0];
    run(job, job->kernels->box_node, grid->nodes);
    run(job, job->kernels->make_curve_key, followers);
    shoal_sort(job->context, sorting);
    tree->order = sorting->values[0];
    run(job, job->kernels->gather_follower, followers);
    build_box_tree(job, followers);
    run(job, job->kernels->snapshot_root, grid->nodes);
    shoal_call_at_worst(job->context, (double)grid->cores * grid->cores);
    run(job, job->kernels->link_by_tree, grid->cores);
}

static void number_clusters(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "number", 0.04);
    run(job, job->kernels->lower_root, items_for(job, grid->nodes));
    run(job, job->kernels->mark_first_core, items_for(job, grid->nodes));
    shoal_rank_bitmap(job->context, grid->first_cores, job->count, &grid->counters->clusters,
                      job->rank_workspace);
}

static void label_points(grid_job *job) {
    grid_state *grid = &job->state;
    shoal_call_phase(job->context, "label", 0.04);
    if (!grid->is_hurried && !grid->labels_in_transit)
        job->backend->fill(job->context, grid->coded_labels, 0xff,
                           sizeof(int32_t) * (size_t)job->count);
    if (!labels_leaders_in_transit(grid))
        run(job, job->kernels->label_leader, items_for(job, grid->nodes));
    run(job, job->kernels->label_follower, items_for(job, grid->cores - grid->nodes));
    if (job->problem->seam)
        shoal_settle_labels(job->context, job->problem, &grid->counters->clusters, grid->root,
                            grid->nodes);
    shoal_call_phase(job->context, "border", 0.08);
    expect_counting(job);
    if (!grid->link_all) {
        const int32_t others = items_for(job, job->count - grid->cores);
        run(job, job->kernels->label_border, others);
        shoal_list_rivals(job->context, job->problem, job->kernels->list_rivals, grid, others,
                          &grid->rivals);
    }
}

static void write_labels(grid_job *job) {
    if (job->state.labels_in_transit)
        run(job, job->kernels->deliver_labels, job->count);
    else
        shoal_write_labels(job->context, &job->state.output, job->count);
}

/* Labels for the host are written after the wait, so that the first can leave at once. */
static grid_counters finish_labels(grid_job *job) {
    const bool waits_first = shoal_delivers_to_host(job->context);
    if (!waits_first)
        write_labels(job);
    const grid_counters counters = fetch_counters(job);
    if (waits_first)
        write_labels(job);
    return counters;
}

/* From the packed nodes to the labels. Returns the number of clusters. */
static int32_t cluster_nodes(grid_job *job) {
    grid_state *grid = &job->state;
    for (bool is_crowded = link_nodes(job);; is_crowded = true) {
        if (is_crowded)
            link_crowds(job);
        number_clusters(job);
        label_points(job);
        const grid_counters counters = finish_labels(job);
        if (is_crowded || !counters.crowded)
            return counters.clusters;
        /* The hurry was in vain. More links only merge clusters, so all labels are written anew. */
        grid->is_hurried = false;
        take_counts(grid, counters);
        job->backend->fill(job->context, grid->first_cores, 0,
                           sizeof *grid->first_cores * (size_t)bitmap_words(job->count));
    }
}

static const grid_kernels *kernels_for(const shoal_context *context,
                                       const dbscan_problem *problem) {
    static const grid_kernels *const timed[][BUILD_CUDA + 1] = {BUILDS_OF(grid_timed_3),
                                                                BUILDS_OF(grid_timed_4)};
    if (problem->time_axis_eps > 0)
        return timed[problem->input.dimensions > GRID_MAX_AXES][context->build];
    const input_points *input = &problem->input;
    const shoal_metric metric = problem->space->rule.metric;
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
    const size_t carrying_bytes = sizeof(uint32_t) * MOST_CARRIED_PASSES * DIGITS *
                                  (size_t)divide_up(input->count, SHORT_SORT_TILE);
    grid_job job = {
        .context = context,
        .backend = backend,
        .kernels = kernels_for(context, problem),
        .problem = problem,
        .state = {.input = *input,
                  .reach = pair_test_of(metric, problem->bound),
                  .min_samples = problem->min_samples,
                  .link_all = problem->min_samples <= 2 && !input->weights.data,
                  .weighing = problem->weighing,
                  .extent_batch =
                      SHOAL_MIN(SHOAL_MAX(input->count / EXTENT_TEAMS, LEAST_EXTENT_BATCH),
                                MOST_EXTENT_BATCH),
                  .near_rows = problem->coded_labels,
                  .unfinished_nodes = problem->coded_labels,
                  .is_hurried = input->count < backend->items_at_once / 2 && !problem->seam,
                  .coded_labels = problem->coded_labels},
        .count = input->count,
        .axes = SHOAL_MIN(SHOAL_MAX(input->dimensions, 2), GRID_MAX_AXES),
        .eps = radius_of(metric, problem->bound),
        .sort_bytes = shoal_sort_workspace_bytes(context, input->count),
    };
    job.state.layout.plane = problem->plane;
    job.state.reach.time_eps = problem->time_axis_eps;
    if (job.kernels->sort_carrying)
        job.sort_bytes = SHOAL_MAX(job.sort_bytes, carrying_bytes);
    grid_extent extent;
    if (!shoal_reserve_planned(context, plan_grid, &job) || !find_extent(&job, &extent))
        return 0;
    if (problem->min_samples > job.count && !input->weights.data && !problem->seam) {
        backend->fill(context, problem->coded_labels, 0xff, sizeof(int32_t) * (size_t)job.count);
        return 0;
    }
    if (shoal_grid_lay_boxed(&job.state, job.axes, job.eps, &extent))
        sort_points(&job);
    else if (uses_squares(metric) && problem->time_axis_eps == 0)
        scatter_points(&job);
    else
        return TOO_WIDE_FOR_GRID;
    /* When the labels are delivered, the keys and the table are done with. */
    if (job.kernels->deliver_labels && job.count >= LEAST_LABELS_IN_TRANSIT && !problem->seam)
        job.state.labels_in_transit = job.state.packed.keys.data;
    if (problem->output && !problem->seam) {
        job.state.output = *problem->output;
        problem->output->labels = NULL;
    }
    find_core_points(&job);
    pack_nodes(&job);
    return cluster_nodes(&job);
}
