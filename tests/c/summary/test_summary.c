/* What a summary gives on request: values, members and oriented boxes. */
#include <math.h>

#include "space/space_support.h"

static shoal_summary summarize(const problem *given, const int32_t *labels,
                               shoal_summary_options options) {
    shoal_summary found = {.size = sizeof found};
    options.size = sizeof options;
    options.space = space_of(given);
    options.weights = weights_of(given);
    CHECK_OK(shoal_summarize(context, upload(host_points(given)),
                             upload(shoal_vector(labels, SHOAL_INT32, given->count)), &options,
                             &found));
    return found;
}

static const void *contents(const shoal_buffer *buffer) {
    return download(shoal_buffer_array(buffer))->data;
}

static int32_t *random_labels(int64_t count) {
    const int64_t kinds = 1 + random_below(30);
    int32_t *labels = temporary((size_t)count, sizeof *labels);
    for (int64_t i = 0; i < count; i++)
        labels[i] = 3 * (int32_t)random_below(kinds) - 3;
    return labels;
}

static void check_values(const problem *given, const int32_t *labels, const double *values,
                         const shoal_summary *found, int64_t column) {
    const int64_t *clusters = contents(found->cluster), first = column * found->n_clusters;
    const double *sums = contents(found->value_sums), *means = contents(found->value_means),
                 *stds = contents(found->value_stds);
    for (int64_t k = 0; k < found->n_clusters; k++) {
        long double weight = 0, sum = 0, squares = 0;
        for (int pass = 0; pass < 2; pass++)
            for (int64_t i = 0; i < given->count; i++) {
                const double own = labels[i] != clusters[k] ? 0
                                   : given->weights         ? given->weights[i]
                                                            : 1;
                weight += pass ? 0 : own;
                sum += pass ? 0 : own * values[i];
                squares += pass ? own * powl(values[i] - sum / weight, 2) : 0;
            }
        CHECK(fabsl(sums[first + k] - sum) <= 1e-12 * fabsl(sum));
        CHECK(fabsl(means[first + k] - sum / weight) <= 1e-12 * fabsl(sum / weight));
        CHECK(fabsl(stds[first + k] - sqrtl(squares / weight)) <= 1e-5);
    }
}

static void values_and_members(void) {
    for (int round = 0; round < 40; round++) {
        release_temporaries();
        problem given = new_problem(random_count(2000), 2, SHOAL_FLOAT32, 1, 1);
        if (round % 2)
            add_weights(&given, 1);
        const int32_t *labels = random_labels(given.count);
        double *values[2];
        shoal_array columns[2];
        for (int column = 0; column < 2; column++) {
            values[column] = temporary((size_t)given.count, sizeof(double));
            for (int64_t i = 0; i < given.count; i++)
                values[column][i] = random_uniform(1, 2) + 1e9 * column;
            columns[column] = *upload(shoal_vector(values[column], SHOAL_FLOAT64, given.count));
        }
        shoal_summary found =
            summarize(&given, labels,
                      (shoal_summary_options){.values = columns, .n_values = 2, .members = true});
        for (int column = 0; column < 2; column++)
            check_values(&given, labels, values[column], &found, column);
        const int64_t *clusters = contents(found.cluster), *offsets = contents(found.offsets);
        const int32_t *members = contents(found.members);
        int64_t at = 0;
        CHECK(offsets[0] == 0 && !found.axes);
        for (int64_t k = 0; k < found.n_clusters; k++) {
            for (int64_t i = 0; i < given.count; i++)
                CHECK(labels[i] != clusters[k] || members[at++] == i);
            CHECK(offsets[k + 1] == at);
        }
        shoal_summary_release(&found);
    }
}

/* The axes are a rotation, and the box touches the members on every face. */
static void check_box(const problem *given, const int32_t *labels, int64_t label,
                      const double *axes, const double *centre, const double *extents) {
    const int64_t dimensions = given->dimensions;
    for (int64_t a = 0; a < dimensions; a++) {
        const double *axis = axes + a * dimensions;
        double lower = INFINITY, upper = -INFINITY;
        for (int64_t i = 0; i < given->count; i++) {
            double along = 0;
            for (int64_t k = 0; k < dimensions; k++) {
                const double offset = twin_value(given, i, k) - centre[k];
                along += axis[k] * (given->box ? remainder(offset, given->box[k]) : offset);
            }
            lower = labels[i] == label ? fmin(lower, along) : lower;
            upper = labels[i] == label ? fmax(upper, along) : upper;
        }
        CHECK(fabs(upper - extents[a] / 2) < 1e-8 && fabs(lower + extents[a] / 2) < 1e-8);
        CHECK(a == 0 || extents[a] <= extents[a - 1]);
        for (int64_t b = 0; b < dimensions; b++) {
            double product = 0;
            for (int64_t k = 0; k < dimensions; k++)
                product += axis[k] * axes[b * dimensions + k];
            CHECK(fabs(product - (a == b)) < 1e-12);
        }
    }
}

static void boxes_hold_their_clusters(void) {
    for (int round = 0; round < 60; round++) {
        release_temporaries();
        const int64_t dimensions = 1 + round % 3;
        problem given = new_problem(random_count(1500), dimensions,
                                    round % 2 ? SHOAL_FLOAT32 : SHOAL_FLOAT64, 1, 1);
        fill_uniform(&given, 5);
        for (int64_t i = 0; i < given.count; i++)
            point_of(&given, i)[0] =
                round % 5 ? point_of(&given, i)[0] + point_of(&given, i)[dimensions - 1] - 4 : 0;
        given.box = round % 4 < 2 ? NULL : (double[]){64, 64, 64};
        const int32_t *labels = random_labels(given.count);
        shoal_summary found = summarize(&given, labels, (shoal_summary_options){.oriented = true});
        const int64_t *clusters = contents(found.cluster);
        const double *axes = contents(found.axes), *centres = contents(found.box_centre),
                     *extents = contents(found.extents);
        describe_case("round %d", round);
        for (int64_t k = 0; k < found.n_clusters; k++)
            check_box(&given, labels, clusters[k], axes + k * dimensions * dimensions,
                      centres + k * dimensions, extents + k * dimensions);
        shoal_summary_release(&found);
    }
}

static void turn_point(double *point, int a, int b, double angle) {
    const double first = point[a];
    point[a] = cos(angle) * first - sin(angle) * point[b];
    point[b] = sin(angle) * first + cos(angle) * point[b];
}

/* Solid, or only the two faces that a lidar sees; on the level, or tilted. */
static void cars_at_any_heading(void) {
    static const double sides[] = {4.2, 1.8, 1.5};
    for (int round = 0; round < 96; round++) {
        release_temporaries();
        problem given =
            new_problem(round % 16 < 8 ? 500 : 4000, 2 + round % 2, SHOAL_FLOAT64, 1, 1);
        const double heading = random_uniform(0, 7), pitch = random_uniform(0, 1),
                     roll = random_uniform(0, 1);
        const bool has_two_faces = round & 2, is_tilted = round % 8 == 5;
        for (int64_t i = 0; i < given.count; i++) {
            double *point = point_of(&given, i);
            for (int64_t axis = 0; axis < given.dimensions; axis++)
                point[axis] = has_two_faces && axis == i % 2 ? 0 : random_uniform(0, sides[axis]);
            if (is_tilted) {
                turn_point(point, 1, 2, roll);
                turn_point(point, 0, 2, pitch);
            }
            turn_point(point, 0, 1, heading);
            point[0] += 5e6;
        }
        shoal_summary found = summarize(&given, temporary((size_t)given.count, sizeof(int32_t)),
                                        (shoal_summary_options){.oriented = true});
        const double *extents = contents(found.extents);
        describe_case("round %d: %g x %g", round, extents[0], extents[1]);
        for (int64_t axis = 0; axis < given.dimensions; axis++)
            CHECK(fabs(extents[axis] - sides[axis]) < 0.13);
        shoal_summary_release(&found);
    }
}

static void what_cannot_be_given_is_refused(void) {
    const problem given = new_problem(3, 4, SHOAL_FLOAT64, 1, 1);
    const shoal_array points = host_points(&given),
                      labels = shoal_vector((int32_t[3]){0}, SHOAL_INT32, 3);
    const shoal_summary_options options = {.size = sizeof options, .oriented = true};
    shoal_summary found = {.size = sizeof found};
    CHECK_FAILS(shoal_summarize(context, &points, &labels, &options, &found), SHOAL_ERROR_VALUE,
                "for up to 3 dimensions");
    found.size = offsetof(shoal_summary, value_sums);
    CHECK_FAILS(shoal_summarize(context, &points, &labels, &options, &found), SHOAL_ERROR_VALUE,
                "too old");
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(values_and_members), TEST(boxes_hold_their_clusters),
                                 TEST(cars_at_any_heading), TEST(what_cannot_be_given_is_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
