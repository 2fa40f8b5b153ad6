/* Filtering on a prefix of rotated axes.
 *
 * Leaving axes out brings no two points further apart, so a few axes that hold most of the variance
 * rule out nearly as many pairs as all do. Those come from a sample, by subspace iteration. Any
 * axes would be right, so only their length has to be known, and that is measured. docs/search.md
 * derives the band. */
#include "core/array.h"
#include "core/call.h"
#include "core/device.h"
#include "core/staging.h"
#include "neighbors/methods.h"
#include "neighbors/products/products.h"

enum {
    LEAST_STEP = 16, /* between the lengths of prefix that are tried */
    USUAL_AXES = 128,
    MOST_AXES = 256, /* for rows of eight times the usual */
    MOST_STEPS = MOST_AXES / LEAST_STEP,
    POINTS_PER_SAMPLED = 64,
    LEAST_SAMPLED = 512,
    MOST_SAMPLED = 2048,
    ITERATIONS = 3,
    BATCH_VALUES = 1 << 19, /* that are centred at once, for each of the back end's lanes */
    /* Rotating a point takes as long as its products with so many others, for each axis kept. */
    PAIRS_PER_ROTATED_AXIS = 16,
};

#define ROUNDING_MARGIN 0x1p-12
#define LEAST_NEW_SHARE 1e-10 /* of an axis's squared length that must lie off the earlier ones */

typedef struct rotation {
    shoal_context *context;
    const product_kernels *kernels;
    centred_rows rows;
    int32_t sampled, batch, step;
    int32_t axes; /* the basis has a column for each, and a row for each of the points' */
    double *basis, *spare, *prefixes; /* the last are the sample's */
    double *square;                   /* axes by axes */
    double *on_host;                  /* with room for a basis, or for two squares */
    int32_t *passing;
} rotation;

static void plan_rotation(scratch_plan *plan, void *opaque) {
    rotation *job = opaque;
    const int64_t dimensions = job->rows.axes;
    job->rows.values = PLAN_ARRAY(plan, double, SHOAL_MAX(job->sampled, job->batch) * dimensions);
    job->basis = PLAN_ARRAY(plan, double, dimensions * job->axes);
    job->spare = PLAN_ARRAY(plan, double, dimensions * job->axes);
    job->prefixes = PLAN_ARRAY(plan, double, (int64_t)job->sampled * job->axes);
    job->square = PLAN_ARRAY(plan, double, (int64_t)job->axes * job->axes);
    job->passing = PLAN_ARRAY(plan, int32_t, MOST_STEPS);
}

static void multiply(const rotation *job, matrix_product product) {
    const product_kernels *kernels = job->kernels;
    kernels->multiply_tile_of_matrix(job->context, &product,
                                     divide_up(product.rows, kernels->tile_rows) *
                                         (product.columns / kernels->tile_columns));
}

/* a b, for a packed a of so many rows and columns. */
static void times(const rotation *job, const double *a, int32_t rows, int32_t columns,
                  const double *b, double *c) {
    multiply(job, (matrix_product){a, b, c, columns, 1, rows, columns, job->axes});
}

/* The same with a transposed. */
static void turned_times(const rotation *job, const double *a, int32_t rows, int32_t columns,
                         const double *b, double *c) {
    multiply(job, (matrix_product){a, b, c, 1, columns, columns, rows, job->axes});
}

static void send(const rotation *job, double *from, double *to, int64_t count) {
    const shoal_array on_host = shoal_vector(from, SHOAL_FLOAT64, count);
    const shoal_array there = shoal_packed_like(&on_host, to, job->context->computes_on);
    shoal_move(job->context, &on_host, &there);
}

/* The products of the basis's axes with each other, on the host. */
static bool fetch_products(const rotation *job) {
    turned_times(job, job->basis, job->rows.axes, job->axes, job->basis, job->square);
    job->context->backend->fetch(job->context, job->on_host, job->square,
                                 sizeof(double) * job->axes * job->axes);
    return !failed(job->context);
}

static void swap_bases(rotation *job) {
    double *before = job->basis;
    job->basis = job->spare;
    job->spare = before;
}

/* Gram and Schmidt's steps, on the axes' products alone. An axis that adds nothing becomes zero. */
static void make_orthonormal(rotation *job) {
    const int64_t axes = job->axes;
    if (!fetch_products(job))
        return;
    double *products = job->on_host, *mix = products + axes * axes, lengths[MOST_AXES];
    memset(mix, 0, sizeof *mix * (size_t)(axes * axes));
    for (int64_t k = 0; k < axes; k++) {
        mix[k * axes + k] = 1;
        lengths[k] = products[k * axes + k];
    }
    for (int64_t k = 0; k < axes; k++) {
        double *own = products + k * axes;
        const double scale = own[k] > LEAST_NEW_SHARE * lengths[k] ? 1 / sqrt(own[k]) : 0;
        for (int64_t later = k; later < axes; later++)
            own[later] *= scale;
        for (int64_t a = k + 1; a < axes; a++)
            for (int64_t b = a; b < axes; b++)
                products[a * axes + b] -= own[a] * own[b];
        for (double *row = mix; row <= mix + k * axes; row += axes) {
            const double part = row[k] *= scale;
            for (int64_t later = k + 1; later < axes; later++)
                row[later] -= part * own[later];
        }
    }
    send(job, mix, job->square, axes * axes);
    times(job, job->basis, job->rows.axes, job->axes, job->square, job->spare);
    swap_bases(job);
}

static void take_half_of_sample(rotation *job, int half) {
    job->rows.first = half;
    job->rows.sampled = job->sampled;
    job->kernels->centre_row(job->context, &job->rows, job->sampled);
}

/* Its first columns hold the most variance. */
static void find_basis(rotation *job) {
    const int32_t dimensions = job->rows.axes;
    for (int64_t k = 0; k < (int64_t)dimensions * job->axes; k++)
        job->on_host[k] = (double)(int64_t)mix_bits((uint64_t)k + 1) * 0x1p-63;
    send(job, job->on_host, job->basis, (int64_t)dimensions * job->axes);
    take_half_of_sample(job, 0);
    for (int round = 0; round < ITERATIONS; round++) {
        times(job, job->rows.values, job->sampled, dimensions, job->basis, job->prefixes);
        turned_times(job, job->rows.values, job->sampled, dimensions, job->prefixes, job->basis);
        make_orthonormal(job);
    }
}

/* The quickest length, or 0 for whole rows. Points that the basis was not made from decide it. */
static int32_t best_length(rotation *job, const product_state *products) {
    const product_kernels *kernels = job->kernels;
    const prefix_trial trial = {job->prefixes, job->sampled, job->axes, job->step, job->passing};
    int32_t passing[MOST_STEPS] = {0}, best = 0;
    take_half_of_sample(job, 1);
    times(job, job->rows.values, job->sampled, job->rows.axes, job->basis, job->prefixes);
    job->context->backend->fill(job->context, job->passing, 0, sizeof passing);
    kernels->try_prefixes(job->context, &trial, job->sampled);
    job->context->backend->fetch(job->context, passing, job->passing, sizeof passing);
    const double each_passing = kernels->exact_cost * products->seen_points.dimensions /
                                (0.5 * job->sampled * job->sampled);
    double least = job->context->hooks.forced_method == SEARCH_BY_PREFIX
                       ? INFINITY
                       : kernels->product_cost * products->axes;
    for (int32_t length = job->step; length <= job->axes; length += job->step) {
        const int32_t pairs = passing[length / job->step - 1];
        const double cost = kernels->product_cost * length + each_passing * pairs;
        best = cost < least ? length : best;
        least = fmin(least, cost);
    }
    return best;
}

/* Cuts the basis to its first columns. Returns the most by which they lengthen any vector: by
 * Gershgorin, the root of the greatest sum of a row of their products. */
static double cut_basis(rotation *job, int32_t length) {
    const int64_t axes = job->axes;
    if (!fetch_products(job))
        return NAN;
    double greatest = 1;
    for (int64_t a = 0; a < length; a++) {
        double sum = 0;
        for (int64_t b = 0; b < length; b++)
            sum += fabs(job->on_host[a * axes + b]);
        greatest = sum <= greatest || isnan(greatest) ? greatest : sum;
    }
    shoal_array from = shoal_matrix(job->basis, SHOAL_FLOAT64, job->rows.axes, axes);
    from.device = job->context->computes_on;
    from.shape[1] = job->axes = length;
    const shoal_array to = shoal_packed_like(&from, job->spare, from.device);
    shoal_move(job->context, &from, &to);
    swap_bases(job);
    return sqrt(greatest);
}

static input_points prefixes_of(rotation *job, input_points rows) {
    double *values = shoal_reserve(job->context, job->context->computes_on,
                                   sizeof *values * (size_t)job->axes * (size_t)rows.count);
    job->rows.input = rows;
    job->rows.sampled = 0;
    for (int64_t first = 0; first < rows.count && shoal_call_poll(job->context, 0);
         first += job->batch) {
        const int32_t count = (int32_t)SHOAL_MIN(rows.count - first, job->batch);
        job->rows.first = (int32_t)first;
        job->kernels->centre_row(job->context, &job->rows, count);
        times(job, job->rows.values, count, job->rows.axes, job->basis, values + first * job->axes);
    }
    return (input_points){(const char *)values,
                          (int64_t)sizeof *values * job->axes,
                          sizeof *values,
                          rows.count,
                          job->axes,
                          .is_float64 = true};
}

/* Has no axes if finding them could not pay. */
static rotation begin_rotation(shoal_context *context, const product_state *products) {
    const search_state *search = &products->search;
    const input_points *points = &products->seen_points;
    const int32_t dimensions = SHOAL_MIN(points->dimensions, MAX_PRODUCT_AXES);
    rotation job = {context, KERNELS(context, product_kernels),
                    .rows = {*points, .axes = dimensions}};
    job.rows.scale = 1 / filter_radius(products, search->bound);
    job.step = SHOAL_MAX(job.kernels->axis_step, LEAST_STEP);
    job.axes = SHOAL_MIN(dimensions / 2 / job.step * job.step,
                         dimensions < 8 * USUAL_AXES ? USUAL_AXES : MOST_AXES);
    job.sampled =
        SHOAL_MIN(SHOAL_MAX(points->count / POINTS_PER_SAMPLED, LEAST_SAMPLED), MOST_SAMPLED);
    job.batch = (int32_t)SHOAL_MIN((int64_t)BATCH_VALUES * context->backend->lanes / dimensions,
                                   points->count);
    const double pairs = (search->same_points ? 0.5 : 1) * points->count * search->count;
    const double rotated = (double)points->count + (search->same_points ? 0 : search->count);
    if (context->hooks.forced_method == SEARCH_BY_PREFIX)
        job.axes = SHOAL_MAX(job.axes, job.step);
    else if (pairs * dimensions < job.kernels->least_for_prefix ||
             pairs < PAIRS_PER_ROTATED_AXIS * rotated * job.axes)
        job.axes = 0;
    return job;
}

void shoal_choose_prefix(shoal_context *context, product_state *products) {
    rotation job = begin_rotation(context, products);
    if (job.axes == 0 || !isnormal(job.rows.scale))
        return;
    shoal_take_sample(context, products);
    job.rows.centre = products->centre;
    const size_t host_rows = (size_t)SHOAL_MAX(job.rows.axes, 2 * job.axes);
    job.on_host =
        shoal_reserve(context, HOST_DEVICE, sizeof(double) * host_rows * (size_t)job.axes);
    if (!shoal_reserve_planned(context, plan_rotation, &job))
        return;
    find_basis(&job);
    const int32_t length = best_length(&job, products);
    const double stretch = length > 0 ? cut_basis(&job, length) : NAN;
    if (!(stretch < 2))
        return;
    products->seen_points = prefixes_of(&job, products->seen_points);
    products->seen_queries = products->search.same_points
                                 ? products->seen_points
                                 : prefixes_of(&job, products->seen_queries);
    products->prefix_radius = stretch * (1 + ROUNDING_MARGIN);
    products->axes = length;
}
