#include "hdbscan/edges/products.h"

#include "core/staging.h"
#include "hdbscan/hierarchy.h"
#include "neighbors/products/products.h"
#include "neighbors/walk/aim.h"

enum { ROW_ROOM = 2 * PRODUCT_BLOCK };

#define PRODUCT_SLACK 1.125 /* in many dimensions, even a little holds many points */

static void plan_census(scratch_plan *plan, void *opaque) {
    wide_state *wide = opaque;
    wide->sizes = PLAN_ARRAY(plan, int32_t, wide->edges.rounds.count);
    wide->chosen = PLAN_ARRAY(plan, int32_t, wide->edges.rounds.count);
    wide->census = PLAN_ARRAY(plan, part_census, 1);
}

static part_census take_census(shoal_context *context, wide_state *wide) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    const round_state *rounds = &wide->edges.rounds;
    part_census census = {0};
    wide->least_large = SHOAL_MAX(rounds->count / MOST_LARGE_PARTS + 1, PRODUCT_BLOCK);
    context->backend->fill(context, wide->sizes, 0,
                           sizeof(int32_t) * (size_t)length_of(rounds->active));
    context->backend->fill(context, wide->census, 0, sizeof census);
    kernels->count_point(context, wide, rounds->count);
    kernels->list_if_large(context, wide, length_of(rounds->active));
    context->backend->fetch(context, &census, wide->census, sizeof census);
    return census;
}

/* The points of `wide->part` that must search. */
static search_state choose_queries(shoal_context *context, const wide_state *wide) {
    search_state search = wide->edges.search;
    int32_t count = 0;
    context->backend->fill(context, &wide->census->chosen, 0, sizeof count);
    KERNELS(context, edge_kernels)->choose_query(context, wide, wide->edges.rounds.count);
    context->backend->fetch(context, &count, &wide->census->chosen, sizeof count);
    shoal_choose_queries(context, &search, wide->chosen, failed(context) ? 0 : count);
    return search;
}

static bool products_are_faster(shoal_context *context, const wide_state *wide) {
    edge_state trial = wide->edges;
    trial.search = choose_queries(context, wide);
    const double cost = shoal_cost_of_products(context, &trial.search, 1);
    if (trial.search.count == 0 || isinf(cost))
        return false;
    const scratch_mark mark = shoal_mark_scratch(context);
    const bool are_faster =
        cost == 0 || shoal_walk_costs_more(context, KERNELS(context, edge_kernels)->search_lighter,
                                           &trial.search, cost);
    shoal_rewind_scratch(context, mark);
    return are_faster;
}

static int32_t batch_of(const shoal_context *context, const wide_state *wide) {
    return (int32_t)SHOAL_MIN(shoal_batch_of_rows(context, &wide->products),
                              wide->edges.rounds.count);
}

typedef struct row_job {
    wide_state *wide;
    int32_t batch;
} row_job;

static void plan_rows(scratch_plan *plan, void *opaque) {
    const row_job *job = opaque;
    product_state *products = &job->wide->products;
    products->rows = PLAN_ARRAY(plan, int64_t, job->batch * products->room);
    products->row_lengths = PLAN_ARRAY(plan, int32_t, job->batch);
    job->wide->half_norms = PLAN_ARRAY(plan, int32_t, job->wide->edges.rounds.count);
}

static void open_products(shoal_context *context, wide_state *wide) {
    const int32_t count = wide->edges.rounds.count;
    product_state *products = &wide->products;
    *products = shoal_begin_products(context, &wide->edges.search);
    products->room = ROW_ROOM;
    products->sets = wide->edges.rounds.part_of;
    row_job job = {wide, batch_of(context, wide)};
    shoal_reserve_planned(context, plan_rows, &job);
    const point_sample sample = shoal_take_sample(context, products);
    products->scale = shoal_scale_to_fit(&sample);
    shoal_quantise_points(context, products, job.batch);
    const shoal_array norms = shoal_device_vector(context, products->points.half_norms, SHOAL_INT32,
                                                  count),
                      kept = shoal_device_vector(context, wide->half_norms, SHOAL_INT32, count);
    shoal_move(context, &norms, &kept);
}

static void multiply_part(shoal_context *context, wide_state *wide) {
    const edge_kernels *kernels = KERNELS(context, edge_kernels);
    product_state *products = &wide->products;
    const search_state search = choose_queries(context, wide);
    if (search.count == 0)
        return;
    if (!products->sets)
        open_products(context, wide);
    products->search = search;
    kernels->hide_own_point(context, wide, wide->edges.rounds.count);
    const int32_t batch = batch_of(context, wide);
    const double begin = context->phase.part_begin, end = context->phase.part_end;
    for (int32_t first = 0; first < search.count && shoal_call_poll(context, 0); first += batch) {
        const int32_t count = SHOAL_MIN(batch, search.count - first);
        const double each = (end - begin) / search.count;
        shoal_quantise_queries(context, products, (range){first, first + count});
        context->backend->fill(context, products->row_lengths, 0, sizeof(int32_t) * (size_t)count);
        kernels->take_candidates(context, wide, count); /* sets the thresholds */
        shoal_multiply_slabs(context, products,
                             (slab_pass){kernels->take_candidates, wide, 1, begin + each * first,
                                         begin + each * (first + count)});
        kernels->raise_floor(context, wide, count);
    }
    shoal_call_part(context, begin, end);
}

void shoal_multiply_if_faster(shoal_context *context, wide_state *wide, const edge_state *edges) {
    if (!uses_squares(edges->rounds.metric) ||
        isinf(shoal_cost_of_products(context, &edges->search, 1)))
        return;
    wide->edges = *edges;
    wide->edges.slack = PRODUCT_SLACK;
    if (failed(context) || (!wide->census && !shoal_reserve_planned(context, plan_census, wide)))
        return;
    const part_census census = take_census(context, wide);
    /* The largest part would cost the most, and the others can as well join it. */
    int largest = 0;
    for (int k = 1; k < census.large_count; k++)
        largest = census.large[k].size > census.large[largest].size ? k : largest;
    wide->part = census.large[largest].part;
    KERNELS(context, edge_kernels)->let_part_wait(context, wide, census.large_count > 0);
    wide->part = EVERY_PART;
    if (!products_are_faster(context, wide))
        return;
    for (int k = -1; k < census.large_count; k++) {
        wide->part = k < 0 ? SMALL_PARTS : census.large[k].part;
        multiply_part(context, wide);
    }
}
