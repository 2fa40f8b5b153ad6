/* The neighbour search: choosing its method, and running its passes. */
#include "neighbors/search.h"
#include "neighbors/methods.h"

/* The pairs that the products may keep for each point, to spare later passes the search. */
enum { LISTED_PAIRS_PER_POINT = 32 };
/* They fit a cache, and are soon done if the call is cancelled. */
#define SLAB_QUANTA ((int64_t)1 << 23)
/* A call searches the tree about one and a half times. The products are needed once. */
#define TREE_SEARCHES 1.5
/* For products that cost less than this, choosing them would take longer than it could save. */
#define WORK_WORTH_A_CHOICE 1e7

static search_counters fetch_counters(shoal_context *context, const search_state *state) {
    search_counters counters = {NO_BAD_ROW, NO_BAD_ROW, 0, 0, 0};
    context->backend->fetch(context, &counters, state->counters, sizeof counters);
    return counters;
}

static bool check_values(shoal_context *context, search_state *state) {
    const shoal_backend *backend = context->backend;
    state->counters = shoal_reserve(context, context->computes_on, sizeof *state->counters);
    backend->fill(context, state->counters, 0xff, sizeof *state->counters);
    KERNELS(context, search_kernels)->check_point(context, state, state->points.input.count);
    if (!state->same_points)
        KERNELS(context, search_kernels)->check_query(context, state, state->queries.input.count);
    const search_counters counters = fetch_counters(context, state);
    backend->fill(context, state->counters, 0, sizeof *state->counters);
    return shoal_check_finite(context, "points", counters.first_bad_point) &&
           shoal_check_finite(context, "queries", counters.first_bad_query);
}

/* Whether the tree costs a query more than this many axes of pairs. Probes stop soon after that. */
static bool tree_costs_more(shoal_context *context, search_state *state, double cost) {
    const double steps = cost / (TREE_SEARCHES * FAN * state->tree.axes);
    if (steps > 2.0 * nodes_at(state->points.input.count, 0))
        return false;
    state->limit = (int32_t)(3 * steps) + 1;
    context->backend->fill(context, &state->counters->steps, 0, sizeof state->counters->steps);
    KERNELS(context, search_kernels)->probe_tree(context, state, SAMPLE_POINTS);
    return (double)fetch_counters(context, state).steps > steps * SAMPLE_POINTS;
}

static bool products_are_faster(shoal_context *context, neighbor_search *search,
                                point_sample *sample) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    search_state *state = &search->state;
    const input_points *points = &state->points.input;
    const double others = points->count * (state->same_points ? 0.5 : 1);
    const double filtering = others * state->products.axes * kernels->product_cost;
    const double work = others * state->queries.input.count * points->dimensions;
    const bool forced = context->hooks.forced_method == SEARCH_BY_PRODUCTS;
    if (state->rule.periods)
        return false;
    if (!forced && (context->hooks.forced_method == SEARCH_BY_TREE ||
                    work * kernels->product_cost < WORK_WORTH_A_CHOICE ||
                    !tree_costs_more(context, state, filtering)))
        return false;
    if (!sample->values)
        *sample = shoal_take_sample(context, state);
    /* Their filter is Euclidean, so it takes the ball around the metric's own. */
    const double radius =
        radius_of(state->rule.metric, state->bound) *
        (state->rule.metric == SHOAL_METRIC_CHEBYSHEV ? sqrt(points->dimensions) : 1);
    const double passing = shoal_tune_filter(context, sample, radius, &state->products);
    const double testing = others * passing * points->dimensions * kernels->exact_cost;
    return forced || passing == 0 || tree_costs_more(context, state, filtering + testing);
}

static int64_t whole_blocks(int64_t count) {
    return divide_up(count, PRODUCT_BLOCK) * PRODUCT_BLOCK;
}

typedef struct product_job {
    search_state *state;
    int64_t point_bytes;
} product_job;

static void plan_quanta(scratch_plan *plan, const product_job *job, point_set *set) {
    const int64_t count = whole_blocks(set->input.count);
    set->quantised = plan_bytes(plan, (size_t)(count * job->point_bytes));
    set->half_norms = PLAN_ARRAY(plan, int32_t, count);
}

static void plan_products(scratch_plan *plan, void *opaque) {
    const product_job *job = opaque;
    search_state *state = job->state;
    plan_quanta(plan, job, &state->points);
    if (!state->same_points)
        plan_quanta(plan, job, &state->queries);
    state->products.listed = PLAN_ARRAY(plan, point_pair, state->products.list_room);
}

static void quantise(shoal_context *context, search_state *state) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    product_job job = {state, (int64_t)state->products.axes * kernels->quantum_bytes};
    state->products.list_room = (uint64_t)SHOAL_MIN(
        (int64_t)LISTED_PAIRS_PER_POINT * state->queries.input.count, INT32_MAX);
    shoal_reserve_planned(context, plan_products, &job);
    kernels->quantise_point(context, state, whole_blocks(state->points.input.count));
    if (state->same_points)
        state->queries = state->points;
    else
        kernels->quantise_query(context, state, whole_blocks(state->queries.input.count));
}

static bool take_points(shoal_context *context, search_state *state, const input_points *points,
                        const input_points *queries, distance_rule rule) {
    state->points.input = *points;
    state->queries.input = queries ? *queries : *points;
    state->same_points = !queries;
    state->rule = rule;
    state->batch = (range){0, state->queries.input.count};
    /* Float32 goes into the tree as it is. Float64 is rounded, which costs least near zero. */
    state->tree.is_rounded = points->is_float64 || state->queries.input.is_float64 || rule.periods;
    shoal_call_phase(context, "index", 0.1);
    return check_values(context, state);
}

bool shoal_open_search(shoal_context *context, neighbor_search *search, const input_points *points,
                       const input_points *queries, distance_rule rule, double bound) {
    const int32_t padding = KERNELS(context, search_kernels)->product_axes;
    search_state *state = &search->state;
    state->bound = bound;
    state->products.axes =
        (int32_t)divide_up(SHOAL_MIN(points->dimensions, MAX_PRODUCT_AXES), padding) * padding;
    search->listed = -1;
    if (!take_points(context, state, points, queries, rule))
        return false;
    point_sample sample = {0};
    if (state->tree.is_rounded)
        sample = shoal_take_sample(context, state);
    shoal_build_tree(context, state, radius_of(rule.metric, bound));
    search->by_products = !failed(context) && products_are_faster(context, search, &sample);
    if (search->by_products)
        quantise(context, state);
    return !failed(context);
}

bool shoal_open_tree(shoal_context *context, search_state *state, const input_points *points,
                     distance_rule rule) {
    /* Fine enough for float32 to be the limit, and coarse enough that few points are folded. */
    const double unit_of_spread = 0x1p-8;
    if (!take_points(context, state, points, NULL, rule))
        return false;
    const point_sample sample = shoal_take_sample(context, state);
    const double spread = failed(context) ? 0 : shoal_sample_spread(&sample);
    shoal_build_tree(context, state,
                     spread > 0 ? fmin(fmax(spread * unit_of_spread, MIN_EPS), MAX_EPS) : 1);
    return !failed(context);
}

static void run_products(shoal_context *context, neighbor_search *search) {
    const search_kernels *kernels = KERNELS(context, search_kernels);
    search_state *state = &search->state;
    const int32_t count = state->points.input.count;
    state->each_pair_once = state->same_points;
    if (state->pass != PASS_COUNT && search->listed >= 0) {
        kernels->replay_pair(context, state, search->listed);
        return;
    }
    state->each_pair_once &= state->batch.end - state->batch.begin == count;
    const int64_t slab = whole_blocks(SLAB_QUANTA / state->products.axes);
    for (int64_t begin = 0; begin < count; begin += slab) {
        const double before = (double)begin / count,
                     after = fmin((double)(begin + slab) / count, 1);
        if (state->each_pair_once)
            shoal_call_part(context, before * (2 - before), after * (2 - after));
        else
            shoal_call_part(context, before, after);
        state->products.slab = (range){(int32_t)begin, (int32_t)SHOAL_MIN(begin + slab, count)};
        kernels->multiply_slab(context, state, 0);
        context->backend->wait(context);
        shoal_call_poll(context, 1);
    }
    if (state->pass == PASS_COUNT) {
        const uint64_t pairs = fetch_counters(context, state).pairs;
        search->listed = pairs <= state->products.list_room ? (int64_t)pairs : -1;
    }
}

static void sum_up_sets(shoal_context *context, search_state state, int levels) {
    for (state.level = 0; state.level < levels; state.level++)
        KERNELS(context, search_kernels)
            ->sum_up_sets(context, &state, nodes_at(state.points.input.count, state.level));
}

static void run_tree(shoal_context *context, search_state *state) {
    const search_kernels *search = KERNELS(context, search_kernels);
    const tree_kernels *kernels =
        is_plain(state->rule) ? &search->for_plain_rule : &search->for_any_rule;
    const int32_t count = state->queries.input.count, levels = state->tree.levels;
    if (state->pass == PASS_COUNT && state->sums) {
        search->store_weight(context, state, count);
        kernels->weigh_in_tree(context, state, count);
    } else if (state->pass == PASS_COUNT) {
        (state->bounds ? kernels->count_nearest : kernels->count_in_tree)(context, state, count);
    } else if (state->pass == PASS_FILL) {
        kernels->fill_from_tree(context, state, count);
    } else if (state->pass == PASS_ATTACH) {
        sum_up_sets(context, *state, levels);
        kernels->attach_in_tree(context, state, count);
    } else {
        for (state->level = -1; state->level < levels; state->level++) {
            shoal_call_part(context, (state->level + 1.0) / (levels + 1),
                            (state->level + 2.0) / (levels + 1));
            sum_up_sets(context, *state, SHOAL_MAX(state->level + 1, 1));
            kernels->link_in_tree(context, state, count);
        }
    }
}

void shoal_expect_all_pairs(shoal_context *context, const search_state *state) {
    const input_points *points = &state->points.input;
    shoal_call_at_worst(context,
                        (double)state->queries.input.count * points->count * points->dimensions);
}

void shoal_run_pass(shoal_context *context, neighbor_search *search, search_pass pass) {
    search_state *state = &search->state;
    state->pass = pass;
    if (pass == PASS_COUNT || pass == PASS_FILL)
        KERNELS(context, search_kernels)
            ->start_query(context, state, state->batch.end - state->batch.begin);
    shoal_expect_all_pairs(context, state);
    if (search->by_products)
        run_products(context, search);
    else
        run_tree(context, state);
}
