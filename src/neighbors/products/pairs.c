#include "neighbors/products/pairs.h"

#include "core/call.h"
#include "neighbors/products/products.h"
#include "neighbors/walk/aim.h"
#include "neighbors/walk/state.h"

enum {
    KEPT_PER_QUERY = 32, /* to spare later passes the products */
    CANDIDATES_PER_QUERY = 8,
    FIRST_SLAB_PARTS = 64,
    LEAST_CANDIDATES = 4 * PRODUCT_BLOCK * PRODUCT_BLOCK,
};

/* A call walks the tree about one and a half times. The products are needed once. */
#define TREE_WALKS 1.5

enum { LEAST_WIDE_AXES = 32 }; /* from which a pair is quicker measured by several lanes */

static bool tree_costs_more(shoal_context *context, const search_state *search, double cost) {
    search_state trial = *search;
    return shoal_walk_costs_more(context, KERNELS(context, walk_kernels)->try_radius, &trial,
                                 cost / TREE_WALKS);
}

static void plan_pairs(scratch_plan *plan, void *opaque) {
    pair_source *source = opaque;
    source->products.pairs = PLAN_ARRAY(plan, place_pair, source->products.room);
    source->products.kept = PLAN_ARRAY(plan, place_pair, source->kept_room);
}

bool shoal_open_pairs(shoal_context *context, pair_source *source, const search_state *search) {
    const input_points *points = &search->tree.points.input;
    const double share = search->same_points ? 0.5 : 1,
                 filtering = shoal_cost_of_products(context, search, share);
    if (isinf(filtering) || search->bound == DBL_MAX ||
        (filtering > 0 && !tree_costs_more(context, search, filtering)))
        return false;
    *source = (pair_source){shoal_begin_products(context, search), .kept = -1};
    product_state *products = &source->products;
    shoal_choose_prefix(context, products);
    const point_sample sample = shoal_take_sample(context, products);
    const double passing = shoal_scale_for_bound(context, &sample, products);
    const double testing = passing * share * points->count * points->dimensions *
                           KERNELS(context, product_kernels)->exact_cost;
    if (failed(context) ||
        (filtering > 0 && passing > 0 && !tree_costs_more(context, search, filtering + testing)))
        return false;

    source->passing = passing;
    source->cost = filtering > 0 ? filtering + testing : 0;
    const int32_t own_queries = search->same_points ? 0 : search->count;
    products->each_pair_once = search->same_points;
    shoal_quantise_points(context, products, own_queries);
    shoal_quantise_queries(context, products, (range){0, own_queries});
    products->room = SHOAL_MIN(
        SHOAL_MAX((int64_t)CANDIDATES_PER_QUERY * search->count, LEAST_CANDIDATES), INT32_MAX);
    source->kept_room = SHOAL_MIN((int64_t)KEPT_PER_QUERY * search->count, INT32_MAX);
    return shoal_reserve_planned(context, plan_pairs, source);
}

typedef struct pair_pass {
    pair_source *source;
    shoal_kernel *kernel;
    const void *state;
    pair_batch *batch;
    int64_t kept;
} pair_pass;

static void hand_over(shoal_context *context, const pair_pass *pass, pair_batch batch,
                      int64_t count) {
    *pass->batch = batch;
    pass->kernel(context, pass->state, count);
}

static void take_candidates(shoal_context *context, pair_pass *pass, int64_t count) {
    pair_source *source = pass->source;
    product_state *products = &source->products;
    source->has_overflowed |= pass->kept + count > source->kept_room;
    if (source->has_overflowed) {
        hand_over(context, pass, (pair_batch){products->pairs, false}, count);
        return;
    }
    const product_kernels *kernels = KERNELS(context, product_kernels);
    products->pair_count = count;
    if (products->search.tree.points.input.dimensions < LEAST_WIDE_AXES)
        kernels->keep_narrow_pair(context, products, count);
    else
        kernels->keep_wide_pairs(context, products, divide_up(count, kernels->pairs_at_once));
    context->backend->fetch(context, &pass->kept, &products->counters->kept, sizeof pass->kept);
}

/* If the candidates do not fit, it cuts the longer side into parts whose candidates should.
 * Returns how many there were. */
static int64_t multiply_part(shoal_context *context, pair_pass *pass, range batch, range slab) {
    product_state *products = &pass->source->products;
    products->batch = batch;
    products->slab = slab;
    int64_t count = 0;
    context->backend->fill(context, &products->counters->candidates, 0, sizeof count);
    KERNELS(context, product_kernels)->multiply(context, products, batch.end - batch.begin);
    context->backend->fetch(context, &count, &products->counters->candidates, sizeof count);
    if (count <= products->room) {
        take_candidates(context, pass, count);
        return count;
    }
    const bool cuts_batch = batch.end - batch.begin > slab.end - slab.begin;
    const range whole = cuts_batch ? batch : slab;
    const int64_t step =
        whole_product_blocks(divide_up(whole.end - whole.begin, 2 * count / products->room));
    for (int64_t begin = whole.begin; begin < whole.end && shoal_call_poll(context, 0);
         begin += step) {
        const range part = {(int32_t)begin, (int32_t)SHOAL_MIN(begin + step, whole.end)};
        multiply_part(context, pass, cuts_batch ? part : batch, cuts_batch ? slab : part);
    }
    return count;
}

void shoal_visit_pairs(shoal_context *context, pair_source *source, shoal_kernel *kernel,
                       const void *state, pair_batch *batch) {
    product_state *products = &source->products;
    pair_pass pass = {source, kernel, state, batch, SHOAL_MAX(source->kept, 0)};
    const int32_t count = products->points.count, longest = shoal_slab_points(context, products);
    shoal_call_at_worst(context, (double)products->queries.count * count * products->axes);
    context->backend->fill(context, &products->counters->kept, 0, sizeof pass.kept);
    /* Any slab is a fair sample, so each says how long the next may be for its candidates to
     * fit. */
    int64_t slab = SHOAL_MIN(whole_product_blocks(count / FIRST_SLAB_PARTS + 1), longest);
    for (int64_t begin = 0; source->kept < 0 && begin < count && !failed(context);) {
        const int64_t end = SHOAL_MIN(begin + slab, count);
        const double before = (double)begin / count, after = (double)end / count;
        if (products->each_pair_once)
            shoal_call_part(context, before * (2 - before), after * (2 - after));
        else
            shoal_call_part(context, before, after);
        const range queries = {products->each_pair_once ? (int32_t)begin : 0,
                               products->queries.count};
        const int64_t found =
            multiply_part(context, &pass, queries, (range){(int32_t)begin, (int32_t)end});
        slab =
            SHOAL_MIN(whole_product_blocks(slab * products->room / (2 * found + 1) + 1), longest);
        begin = end;
        shoal_call_poll(context, 1);
    }
    hand_over(context, &pass, (pair_batch){products->kept, true}, pass.kept);
    source->kept = source->has_overflowed ? -1 : pass.kept;
}
