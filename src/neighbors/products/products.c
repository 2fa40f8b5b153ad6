#include "neighbors/products/products.h"

#include "core/call.h"
#include "neighbors/methods.h"

#define WORK_WORTH_A_CHOICE 1e7
#define GOLDEN_SHARE 0.6180339887498949

enum {
    LEAST_DIMENSIONS = 8,  /* in fewer, the tree always wins */
    ROW_ENTRIES = 1 << 20, /* of one batch of queries, for each of the back end's lanes */
};

product_state shoal_begin_products(const shoal_context *context, const search_state *search) {
    const int32_t step = KERNELS(context, product_kernels)->axis_step;
    const int32_t used = SHOAL_MIN(search->tree.points.input.dimensions, MAX_PRODUCT_AXES);
    return (product_state){.search = *search,
                           .seen_points = search->tree.points.input,
                           .seen_queries = search->queries.input,
                           .axes = (int32_t)divide_up(used, step) * step};
}

double shoal_cost_of_products(const shoal_context *context, const search_state *search,
                              double share) {
    const input_points *points = &search->tree.points.input;
    const double each_axis =
        share * points->count * KERNELS(context, product_kernels)->product_cost;
    if (search->tree.rule.periods)
        return INFINITY;
    if (context->hooks.forced_method != SEARCH_AS_FITS)
        return context->hooks.forced_method >= SEARCH_BY_PRODUCTS ? 0 : INFINITY;
    if (points->dimensions < LEAST_DIMENSIONS ||
        each_axis * points->dimensions * search->count < WORK_WORTH_A_CHOICE)
        return INFINITY;
    return each_axis * shoal_begin_products(context, search).axes;
}

int32_t shoal_slab_points(const shoal_context *context, const product_state *products) {
    return (int32_t)whole_product_blocks(KERNELS(context, product_kernels)->slab_quanta /
                                         products->axes);
}

static int32_t common_divisor(int32_t a, int32_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

typedef struct quanta_job {
    product_state *products;
    int64_t point_bytes;
    int32_t queries;
} quanta_job;

static quantised_set plan_set(scratch_plan *plan, const quanta_job *job, int32_t count) {
    const int64_t padded = whole_product_blocks(count);
    quantised_set set = {.count = count};
    set.values = plan_bytes(plan, (size_t)(padded * job->point_bytes));
    set.half_norms = PLAN_ARRAY(plan, int32_t, padded);
    set.places = PLAN_ARRAY(plan, int32_t, padded);
    if (job->products->search.tree.group_starts)
        set.groups = PLAN_ARRAY(plan, int32_t, padded);
    return set;
}

static void plan_quanta(scratch_plan *plan, void *opaque) {
    const quanta_job *job = opaque;
    product_state *products = job->products;
    products->counters = PLAN_ARRAY(plan, product_counters, 1);
    products->points = plan_set(plan, job, products->search.tree.points.input.count);
    products->queries = job->queries > 0 ? plan_set(plan, job, job->queries) : products->points;
    products->thresholds = PLAN_ARRAY(plan, int32_t, whole_product_blocks(products->queries.count));
}

void shoal_quantise_points(shoal_context *context, product_state *products, int32_t queries) {
    const product_kernels *kernels = KERNELS(context, product_kernels);
    const int32_t count = products->search.tree.points.input.count;
    quanta_job job = {products, (int64_t)products->axes * kernels->quantum_bytes, queries};
    shoal_reserve_planned(context, plan_quanta, &job);
    for (products->stride = (int32_t)(GOLDEN_SHARE * count);
         common_divisor(count, products->stride) != 1;)
        products->stride++;
    context->backend->fill(context, products->counters, 0xff, sizeof *products->counters);
    kernels->quantise_point(context, products, whole_product_blocks(count));
}

void shoal_quantise_queries(shoal_context *context, product_state *products, range numbers) {
    const product_kernels *kernels = KERNELS(context, product_kernels);
    if (numbers.end > numbers.begin) {
        products->first_query = numbers.begin;
        products->queries.count = numbers.end - numbers.begin;
        kernels->quantise_query(context, products, whole_product_blocks(products->queries.count));
    }
    kernels->set_threshold(context, products, whole_product_blocks(products->queries.count));
}

int64_t shoal_batch_of_rows(const shoal_context *context, const product_state *products) {
    return whole_product_blocks(
        divide_up((int64_t)ROW_ENTRIES * context->backend->lanes, products->room));
}

void shoal_multiply_slabs(shoal_context *context, product_state *products, slab_pass pass) {
    const int32_t count = products->points.count, queries = products->queries.count;
    const int64_t longest = shoal_slab_points(context, products);
    const double each_point = (pass.end - pass.begin) / count;
    context->backend->fill(context, products->row_lengths, 0, sizeof(int32_t) * (size_t)queries);
    products->batch = (range){0, queries};
    shoal_call_at_worst(context, (double)queries * (double)longest * products->axes);
    for (int64_t begin = 0, length = whole_product_blocks(pass.first_slab);
         begin < count && !failed(context);) {
        const int64_t end = SHOAL_MIN(begin + length, count);
        shoal_call_part(context, pass.begin + each_point * (double)begin,
                        pass.begin + each_point * (double)end);
        /* A long slab is multiplied in pieces that fit a cache. */
        for (int64_t piece = begin; piece < end; piece += longest) {
            products->slab = (range){(int32_t)piece, (int32_t)SHOAL_MIN(piece + longest, end)};
            KERNELS(context, product_kernels)->multiply(context, products, queries);
        }
        pass.take_row(context, pass.state, queries);
        begin = end;
        length = SLAB_GROWTH * end;
    }
}
