#include "neighbors/walk/aim.h"

#include "core/call.h"
#include "neighbors/tree/build.h"
#include "neighbors/walk/state.h"
#include "primitives/sort/sort.h"

enum {
    /* Fewer queries get smaller teams, since a GPU wants about this many warps. */
    ENOUGH_TEAMS = 1 << 13,
    /* Fewer queries of their own gain nothing by being sorted. */
    MIN_SORTED_QUERIES = 1 << 14,
    EXACT_TEST_COST = 3,         /* where the filter takes 1 */
    MAX_FILTERED_AXES = 1 << 16, /* beyond, the error band is too wide to be of use */
};

/* One query of a trial stops at this many times the steps that decide it. */
#define LONGEST_TRIAL 1.25

void shoal_choose_queries(const shoal_context *context, search_state *search, const int32_t *places,
                          int32_t count) {
    search->chosen = places;
    search->count = count;
    search->team_size = 1;
    /* Only those that are next to each other share their way. */
    const bool are_dense =
        count > search->tree.points.input.count / FAN || count == search->queries.input.count;
    const int64_t enough = (int64_t)ENOUGH_TEAMS / (places || !search->same_points ? 1 : 8);
    while (are_dense && search->team_size < context->backend->lanes &&
           count > enough * 2 * search->team_size)
        search->team_size *= 2;
}

static int32_t filter_for(const search_state *search) {
    const input_points *points = &search->tree.points.input;
    if (points->is_float64 || search->queries.input.is_float64 || search->tree.rule.periods ||
        points->dimensions > MAX_FILTERED_AXES)
        return TEST_EXACTLY;
    return points->dimensions <= MOST_HELD_AXES && is_plain(search->tree.rule) ? points->dimensions
                                                                               : FILTER_ANY_AXES;
}

void shoal_search_nearest(search_state *search, double bound) {
    search->bound = bound;
    search->test = filter_for(search);
    const int32_t roundings = search->test == TEST_EXACTLY ? 0 : search->tree.axes;
    search->band = (float)(roundings + 8) * 0x1p-23F;
}

void shoal_search_within(search_state *search, double bound) {
    shoal_search_nearest(search, bound);
    if (bound < LEAST_FILTERED || bound > GREATEST_FILTERED)
        search->test = TEST_EXACTLY;
}

void shoal_walk(shoal_context *context, shoal_kernel *kernel, const search_state *search) {
    const input_points *points = &search->tree.points.input;
    shoal_call_at_worst(context, (double)search->count * points->count * points->dimensions);
    kernel(context, search, divide_up(search->count, search->team_size));
}

static void plan_homes(scratch_plan *plan, void *opaque) {
    aim_state *aim = opaque;
    aim->homes = PLAN_ARRAY(plan, int32_t, aim->search.count);
    aim->sort_keys = PLAN_ARRAY(plan, int32_t, aim->search.count);
    aim->places = PLAN_ARRAY(plan, int32_t, aim->search.count);
}

/* Without a curve it takes a walk, which only pays if the queries are then sorted. */
static void find_homes(shoal_context *context, aim_state *aim) {
    search_state *search = &aim->search;
    shoal_reserve_planned(context, plan_homes, aim);
    if (search->tree.curve.leaf_keys) {
        shoal_find_on_curve(context, &search->tree, &search->queries, aim->homes);
        return;
    }
    search->team_size = 1;
    shoal_search_nearest(search, DBL_MAX);
    shoal_walk(context, KERNELS(context, walk_kernels)->find_home, search);
}

/* In the order of their homes, queries that follow each other need the same nodes. */
static const int32_t *sort_queries(shoal_context *context, const aim_state *aim) {
    const search_state *search = &aim->search;
    sort_job sort = {.keys = {aim->sort_keys},
                     .values = {aim->places},
                     .count = search->count,
                     .key_bytes = sizeof(int32_t),
                     .key_bits = bit_width((uint64_t)nodes_at(search->tree.points.input.count, 0))};
    shoal_reserve_spares(context, &sort);
    KERNELS(context, walk_kernels)->key_by_home(context, aim, search->count);
    shoal_sort(context, &sort);
    return sort.values[0];
}

bool shoal_aim_search(shoal_context *context, search_state *search, const point_set *queries) {
    search->same_points = !queries;
    search->queries = queries ? *queries : search->tree.points;
    search->homes = NULL;
    shoal_choose_queries(context, search, NULL, search->queries.input.count);
    if (!queries)
        return !failed(context);
    shoal_call_phase(context, "queries", 0.02);
    const bool are_many = search->count >= MIN_SORTED_QUERIES;
    if (shoal_store_queries(context, &search->tree, &search->queries) &&
        (are_many || search->tree.curve.leaf_keys)) {
        aim_state aim = {.search = *search};
        find_homes(context, &aim);
        search->homes = aim.homes;
        search->chosen = are_many ? sort_queries(context, &aim) : NULL;
    }
    return !failed(context);
}

static void plan_trial(scratch_plan *plan, void *opaque) {
    aim_state *aim = opaque;
    aim->places = PLAN_ARRAY(plan, int32_t, TRIAL_QUERIES);
    aim->search.steps = PLAN_ARRAY(plan, uint64_t, 1);
}

double shoal_steps_for(const search_state *search, double cost) {
    return cost /
           ((double)FAN * search->tree.axes * (search->test == TEST_EXACTLY ? EXACT_TEST_COST : 1));
}

bool shoal_walk_costs_more(shoal_context *context, shoal_kernel *kernel, search_state *search,
                           double cost) {
    const double steps = shoal_steps_for(search, cost);
    if (steps > 2.0 * nodes_at(search->tree.points.input.count, 0))
        return false;
    const search_state before = *search;
    aim_state aim = {.search = before};
    shoal_reserve_planned(context, plan_trial, &aim);
    KERNELS(context, walk_kernels)->pick_trial_query(context, &aim, TRIAL_QUERIES);
    uint64_t taken = 0;
    context->backend->fill(context, aim.search.steps, 0, sizeof taken);
    search->steps = aim.search.steps;
    search->most_steps = (int32_t)(LONGEST_TRIAL * steps) + 1;
    shoal_choose_queries(context, search, aim.places, TRIAL_QUERIES);
    shoal_walk(context, kernel, search);
    context->backend->fetch(context, &taken, search->steps, sizeof taken);
    *search = before;
    return (double)taken > steps * TRIAL_QUERIES;
}
