/* What a sample of the points says about their centre, and about the best scale for
 * the products. */
#include "core/array.h"
#include "core/call.h"
#include "core/device.h"
#include "core/staging.h"
#include "neighbors/products/products.h"

/* The scales that are tried make eps from half to 512 times the width of the error band. */
enum { SCALES = 11, COARSEST_SCALE = -1 };

enum { MEDIAN_DEPTH = 4 };

/* Medians of three, nested: outliers do not move it, and it costs no sort. */
static double middle_of(const double *values, int64_t count, int depth) {
    if (depth == 0 || count < 3)
        return values[count / 2];
    double thirds[3];
    for (int k = 0; k < 3; k++)
        thirds[k] = middle_of(values + k * (count / 3), count / 3, depth - 1);
    return fmax(fmin(thirds[0], thirds[1]), fmin(fmax(thirds[0], thirds[1]), thirds[2]));
}

point_sample shoal_take_sample(shoal_context *context, product_state *state) {
    const input_points *input = &state->seen_points;
    point_sample sample = {.count = SHOAL_MIN(input->count, SAMPLE_POINTS),
                           .dimensions = input->dimensions};
    const size_t centre_bytes = sizeof(double) * (size_t)sample.dimensions;
    const size_t bytes = centre_bytes * (size_t)sample.count;
    state->centre = shoal_reserve(context, context->computes_on, centre_bytes + bytes);
    sample.centre = shoal_reserve(context, HOST_DEVICE, centre_bytes + bytes);
    if (failed(context))
        return (point_sample){0};
    state->sample = state->centre + sample.dimensions;
    sample.values = sample.centre + sample.dimensions;
    KERNELS(context, product_kernels)->take_sample(context, state, sample.dimensions);
    context->backend->fetch(context, sample.values, state->sample, bytes);
    for (int64_t axis = 0; axis < sample.dimensions && !failed(context); axis++)
        sample.centre[axis] =
            middle_of(sample.values + axis * sample.count, sample.count, MEDIAN_DEPTH);
    const shoal_array from = shoal_vector(sample.centre, SHOAL_FLOAT64, sample.dimensions);
    const shoal_array to = shoal_packed_like(&from, state->centre, context->computes_on);
    shoal_move(context, &from, &to);
    return sample;
}

/* A few values beyond it cost less than a coarser scale would. */
double shoal_scale_to_fit(const point_sample *sample) {
    const double headroom = 1.25;
    double furthest[SAMPLE_POINTS] = {0};
    int count = 0;
    for (int k = 0; k < sample->count; k++) {
        for (int64_t axis = 0; axis < sample->dimensions; axis++)
            furthest[count] = fmax(furthest[count], fabs(sample->values[axis * sample->count + k] -
                                                         sample->centre[axis]));
        count += furthest[count] > 0;
    }
    const double scale =
        count > 0 ? MAX_QUANTUM / headroom / middle_of(furthest, count, MEDIAN_DEPTH) : 1;
    return isnormal(scale) ? scale : 1;
}

static int32_t count_passing(const point_sample *sample, int32_t axes, double eps, double scale,
                             int16_t *quanta) {
    for (int64_t axis = 0; axis < axes; axis++)
        for (int64_t k = 0; k < sample->count; k++)
            quanta[k * axes + axis] = (int16_t)nearest_quantum(clamped_value(
                sample->values[axis * sample->count + k], sample->centre[axis], scale));
    const int32_t bound = squared_bound(eps, scale, sqrt(axes), axes); /* at the worst error */
    int32_t passing = 0;
    for (int64_t a = 1; a < sample->count; a++)
        for (int64_t b = 0; b < a; b++) {
            int32_t sum = 0;
            for (int64_t axis = 0; axis < axes; axis++) {
                const int16_t difference =
                    (int16_t)(quanta[a * axes + axis] - quanta[b * axes + axis]);
                sum += difference * difference;
            }
            passing += sum <= bound;
        }
    return passing;
}

/* A coarse scale blurs pairs, and a fine one clamps them. Of equally good ones, the middle is
 * safest. */
double shoal_scale_for_bound(shoal_context *context, const point_sample *sample,
                             product_state *products) {
    const double eps = filter_radius(products, products->search.bound);
    const int32_t axes = SHOAL_MIN(sample->dimensions, MAX_PRODUCT_AXES);
    int16_t *quanta =
        shoal_reserve(context, HOST_DEVICE, sizeof *quanta * (size_t)axes * SAMPLE_POINTS);
    if (!quanta)
        return 1;
    const double coarsest = ldexp(sqrt(axes) / eps, COARSEST_SCALE);
    int32_t fewest = INT32_MAX, first = 0, last = 0;
    for (int k = 0; k < SCALES; k++) {
        const int32_t passing = count_passing(sample, axes, eps, ldexp(coarsest, k), quanta);
        first = passing < fewest ? k : first;
        last = passing <= fewest ? k : last;
        fewest = SHOAL_MIN(fewest, passing);
    }
    products->scale = ldexp(coarsest, (first + last + 1) / 2);
    return 2.0 * fewest / fmax(sample->count * (sample->count - 1.0), 1);
}
