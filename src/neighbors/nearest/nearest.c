#include "neighbors/nearest/nearest.h"

#include "core/call.h"
#include "neighbors/nearest/draft.h"
#include "neighbors/products/products.h"
#include "neighbors/walk/aim.h"
#include "neighbors/walk/state.h"

enum {
    /* Of one batch of queries, for each of the back end's lanes. */
    HEAP_ENTRIES = 1 << 19,
    /* A slab has about SLAB_GROWTH times k points that are nearer than the k-th so far. The error
     * band lets a few times as many pass. */
    ROOM_PER_NEIGHBOR = 48,
};

typedef struct heap_job {
    nearest_state nearest; /* of the running batch */
    search_state whole;
    int32_t batch, first_late;
    merge_state merge; /* whose rows are NULL if the tree is walked */
} heap_job;

static void plan_heaps(scratch_plan *plan, void *opaque) {
    heap_job *job = opaque;
    product_state *products = &job->merge.products;
    job->nearest.heaps = job->merge.heaps =
        PLAN_ARRAY(plan, heap_entry, (int64_t)job->batch * job->nearest.k);
    job->nearest.places = PLAN_ARRAY(plan, int32_t, job->batch);
    if (products->room > 0) {
        products->rows = PLAN_ARRAY(plan, int64_t, job->batch * products->room);
        products->row_lengths = PLAN_ARRAY(plan, int32_t, job->batch);
    }
}

static void multiply_slabs(shoal_context *context, heap_job *job, range numbers) {
    const slab_pass pass = {KERNELS(context, nearest_kernels)->merge_candidates, &job->merge,
                            job->merge.k + 1, (double)numbers.begin / job->whole.count,
                            (double)numbers.end / job->whole.count};
    shoal_quantise_queries(context, &job->merge.products, numbers);
    shoal_multiply_slabs(context, &job->merge.products, pass);
}

static void search_batch(shoal_context *context, heap_job *job, range numbers,
                         const float *ceilings) {
    const nearest_kernels *kernels = KERNELS(context, nearest_kernels);
    nearest_state *nearest = &job->nearest;
    const int32_t count = numbers.end - numbers.begin;
    const bool is_late = numbers.begin == job->first_late;
    shoal_call_part(context, (double)numbers.begin / job->whole.count,
                    (double)numbers.end / job->whole.count);
    nearest->first_place = numbers.begin;
    if (!job->whole.chosen)
        kernels->number_query(context, nearest, count);
    nearest->search.chosen =
        job->whole.chosen ? job->whole.chosen + numbers.begin : nearest->places;
    nearest->search.count = count;
    nearest->ceilings = ceilings ? ceilings + numbers.begin : NULL;
    kernels->empty_heap(context, nearest, count);
    if (is_late)
        shoal_release_draft(context);
    if (job->merge.products.room > 0)
        multiply_slabs(context, job, numbers);
    else if (nearest->k > 0)
        shoal_walk(context, kernels->heap_nearest, &nearest->search);
    kernels->write_heap(context, nearest, count);
    context->backend->wait(context);
    if (is_late)
        shoal_mend_draft(context, nearest);
}

static void search_with_heaps(shoal_context *context, const nearest_state *given,
                              bool by_products) {
    const int64_t lanes = context->backend->lanes, k = given->k, count = given->search.count;
    heap_job job = {*given, given->search,
                    .merge = {shoal_begin_products(context, &given->search), .k = given->k,
                              .left = given->left}};
    product_state *products = &job.merge.products;
    products->room = by_products ? SHOAL_MIN(ROOM_PER_NEIGHBOR * k + PRODUCT_BLOCK,
                                             given->search.tree.points.input.count)
                                 : 0;
    const int64_t batch = by_products ? shoal_batch_of_rows(context, products)
                                      : divide_up(HEAP_ENTRIES * lanes, k + 1);
    job.batch = (int32_t)SHOAL_MIN(batch, count);
    shoal_reserve_planned(context, plan_heaps, &job);
    if (by_products) {
        const point_sample sample = shoal_take_sample(context, products);
        products->scale = shoal_scale_to_fit(&sample);
        products->most_copies = given->k + 1;
        shoal_quantise_points(context, products, job.batch);
    }
    job.first_late =
        by_products ? job.whole.count : shoal_first_late_query(context, given, job.batch);
    for (int64_t begin = 0, end = 0; begin < count && shoal_call_poll(context, 0); begin = end) {
        end = SHOAL_MIN(begin + job.batch, begin < job.first_late ? job.first_late : count);
        search_batch(context, &job, (range){(int32_t)begin, (int32_t)end}, given->ceilings);
    }
}

static bool products_are_faster(shoal_context *context, nearest_state trial) {
    if (trial.search.tree.times.of_places) /* they would take copies at other times for surplus */
        return false;
    const double cost = shoal_cost_of_products(context, &trial.search, 1);
    if (trial.k == 0 || !uses_squares(trial.search.tree.rule.metric) || isinf(cost))
        return false;
    if (cost == 0)
        return true;
    const scratch_mark mark = shoal_mark_scratch(context);
    const size_t entries = (size_t)TRIAL_QUERIES * (size_t)trial.k;
    trial.heaps = shoal_reserve(context, context->computes_on, sizeof(heap_entry) * entries);
    const nearest_kernels *kernels = KERNELS(context, nearest_kernels);
    kernels->empty_heap(context, &trial, TRIAL_QUERIES);
    const bool costs_more =
        shoal_walk_costs_more(context, kernels->heap_nearest, &trial.search, cost);
    shoal_rewind_scratch(context, mark);
    return costs_more;
}

static void plan_left(scratch_plan *plan, void *opaque) {
    nearest_state *nearest = opaque;
    nearest->left.count = PLAN_ARRAY(plan, int32_t, 1);
    nearest->left.places = PLAN_ARRAY(plan, int32_t, nearest->search.count);
    nearest->left.ceilings = PLAN_ARRAY(plan, float, nearest->search.count);
}

/* A method writes the rows that it is sure of, and leaves the other queries as the chosen ones. */
static void search_or_leave(shoal_context *context, nearest_state *nearest, bool by_products) {
    const int size = nearest->k <= MOST_LISTED / 4 ? 0 : nearest->k <= MOST_LISTED / 2 ? 1 : 2;
    int32_t left = 0;
    shoal_reserve_planned(context, plan_left, nearest);
    context->backend->fill(context, nearest->left.count, 0, sizeof left);
    if (by_products)
        search_with_heaps(context, nearest, true);
    else
        shoal_walk(context, KERNELS(context, nearest_kernels)->list_nearest[size],
                   &nearest->search);
    context->backend->fetch(context, &left, nearest->left.count, sizeof left);
    shoal_choose_queries(context, &nearest->search, nearest->left.places, left);
    nearest->ceilings = nearest->left.ceilings;
}

void shoal_find_nearest(shoal_context *context, nearest_state nearest, double bound, double share) {
    shoal_search_nearest(&nearest.search, bound);
    if (products_are_faster(context, nearest)) {
        shoal_call_phase(context, "products", share * 0.95);
        search_or_leave(context, &nearest, true);
        share *= 0.05;
    }
    const bool fits_list = nearest.k > 0 && nearest.k <= MOST_LISTED;
    if (fits_list && nearest.search.count > 0) {
        shoal_call_phase(context, "nearest", share * 0.9);
        search_or_leave(context, &nearest, false);
        share *= 0.1;
    }
    shoal_call_phase(context, fits_list ? "ties" : "nearest", share);
    if (nearest.search.count > 0)
        search_with_heaps(context, &nearest, false);
}
