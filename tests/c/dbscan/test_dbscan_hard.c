/* A million points in the arrangements that make other tools quadratic. The answers follow from
 * how each is built, and the scratch must stay within its bound. */
#include <math.h>

#include "dbscan/dbscan_support.h"

enum { MILLION = 1000000, MAX_BYTES_PER_POINT = 56, MAX_BYTES_IN_CROWDS = 96 };

static problem million_points(int64_t dimensions, shoal_dtype dtype, double eps,
                              int64_t min_samples) {
    release_temporaries();
    shoal_context_release_memory(context);
    return new_problem(MILLION, dimensions, dtype, eps, min_samples);
}

static void check_answer(const problem *given, clustering expected, size_t most_bytes) {
    check_same(given, solve(given), expected);
    if (given->dtype == SHOAL_FLOAT32)
        CHECK(shoal_context_scratch_bytes(context) <= most_bytes * MILLION);
}

/* All are core, and point i is in cluster i % clusters. */
static void check_in_turns(const problem *given, int32_t clusters, size_t most_bytes) {
    clustering expected = new_clustering(MILLION);
    for (int32_t i = 0; i < MILLION; i++) {
        expected.labels[i] = i % clusters;
        expected.core[i] = true;
    }
    expected.clusters = clusters;
    check_answer(given, expected, most_bytes);
}

static void copies_of_one_point(void) {
    static const int64_t thresholds[] = {5, 1, 600000};
    for (int k = 0; k < COUNT_OF(thresholds); k++) {
        if (!case_is_due())
            continue;
        const problem given = million_points(1 + k, SHOAL_FLOAT32, 0.5, thresholds[k]);
        check_in_turns(&given, 1, MAX_BYTES_PER_POINT);
    }
}

static void eps_above_the_extent(void) {
    const problem given = million_points(3, SHOAL_FLOAT32, 1e20, 10);
    fill_uniform(&given, 100);
    check_in_turns(&given, 1, MAX_BYTES_PER_POINT);
}

/* Each point has one copy and no other neighbour. */
static void eps_below_the_spacing(void) {
    for (int64_t dimensions = 1; dimensions <= 3; dimensions++) {
        const problem given = million_points(dimensions, SHOAL_FLOAT64, 1e-40, 2);
        const size_t half = (size_t)(MILLION / 2 * dimensions);
        fill_uniform(&given, 1);
        memcpy(given.values + half, given.values, sizeof(double) * half);
        check_in_turns(&given, MILLION / 2, MAX_BYTES_PER_POINT);
    }
}

/* Along the diagonal, where the bounding box has the most cells. */
static void shuffled_chain(void) {
    for (int64_t dimensions = 1; dimensions <= 3; dimensions++) {
        const double link = sqrt((double)dimensions);
        const problem given = million_points(dimensions, SHOAL_FLOAT32, 1.01 * link, 2);
        for (int64_t i = 0; i < MILLION; i++)
            for (int64_t axis = 0; axis < dimensions; axis++)
                point_of(&given, i)[axis] = (double)i;
        shuffle_points(&given);
        check_in_turns(&given, 1, MAX_BYTES_PER_POINT);
    }
}

/* The other points keep the labels that they have without the outliers. */
static void outliers_at_1e30(void) {
    for (int64_t dimensions = 2; dimensions <= 3; dimensions++) {
        problem given = million_points(dimensions, SHOAL_FLOAT32, 0.9, 4);
        fill_uniform(&given, pow(MILLION, 1.0 / (double)dimensions));
        for (int64_t axis = 0; axis < dimensions; axis++) {
            point_of(&given, MILLION - 1)[axis] = 1e30;
            point_of(&given, MILLION - 2)[axis] = -1e30;
        }
        given.count = MILLION - 2;
        const clustering without = solve(&given);
        clustering expected = new_clustering(MILLION);
        memcpy(expected.labels, without.labels, sizeof(int32_t) * (size_t)given.count);
        memcpy(expected.core, without.core, (size_t)given.count);
        expected.labels[MILLION - 1] = expected.labels[MILLION - 2] = -1;
        expected.clusters = without.clusters;
        given.count = MILLION;
        check_answer(&given, expected, MAX_BYTES_PER_POINT);
    }
}

typedef enum crowd_shape { COPIES, BALLS, SLANTED_LINES, RING_AND_CENTER } crowd_shape;

/* One point of the first crowd or the second. The crowds are 1.00001 apart, on a diagonal. */
static void place_in_crowd(double *point, crowd_shape shape, bool second) {
    const double gap = 1.00001, angle = random_uniform(0, 2 * M_PI);
    double along = second ? gap : 0, across = 0;
    if (shape == BALLS) {
        const double radius = 0.1 * sqrt(random_uniform(0, 1));
        along += (second ? 0.1 : -0.1) + radius * cos(angle);
        across = radius * sin(angle);
    } else if (shape == SLANTED_LINES) {
        across = random_uniform(0, 0.3);
    } else if (shape == RING_AND_CENTER) {
        across = along * sin(angle);
        along *= cos(angle);
    }
    point[0] = (along + across) * M_SQRT1_2;
    point[1] = (along - across) * M_SQRT1_2;
}

static void crowds_just_out_of_reach(void) {
    for (crowd_shape shape = COPIES; shape <= RING_AND_CENTER; shape++) {
        if (!case_is_due())
            continue;
        problem given = million_points(2 + shape % 2, SHOAL_FLOAT32, 1, 5);
        for (int64_t i = 0; i < MILLION; i++)
            place_in_crowd(point_of(&given, i), shape, i % 2);
        check_in_turns(&given, 2, MAX_BYTES_IN_CROWDS);
        given.eps = 1.01;
        check_in_turns(&given, 1, MAX_BYTES_IN_CROWDS);
    }
}

/* Two squares face each other along the cube's diagonal. A last point may bridge them, just. */
static void tilted_sheets(void) {
    for (int round = 0; round < 4; round++) {
        release_temporaries();
        const int64_t count = round < 2 ? 200000 : 6000;
        const problem given = new_problem(count, 3, SHOAL_FLOAT64, 1, 5);
        const bool is_bridged = round % 2;
        clustering expected = new_clustering(count);
        for (int64_t i = 0; i < count; i++) {
            const bool is_last_pair = i >= count - 2;
            const double u = is_last_pair ? 0.01 : random_uniform(0, 0.04),
                         v = is_last_pair ? 0.02 : random_uniform(0, 0.04);
            const double height =
                (double)(i % 2) * (is_bridged && is_last_pair ? 1 - 1e-12 : 1 + 1e-7) / sqrt(3);
            memcpy(point_of(&given, i), (double[]){height + u, height + v, height - u - v},
                   3 * sizeof(double));
            expected.labels[i] = is_bridged ? 0 : (int32_t)(i % 2);
            expected.core[i] = true;
        }
        expected.clusters = is_bridged ? 1 : 2;
        check_same(&given, solve(&given), expected);
    }
}

/* So many that a GPU deals their labels out by windows. They make scattered rows of three, of which
 * only the middle one is core; or else a close pair and a point of noise. */
static void millions_of_labels(void) {
    enum { COUNT = 6300000, TRIPLES = COUNT / 3, ROW = 2000 };
    static const double offsets[2][3] = {{0, 1, 2}, {0, 0.125, 2.5}};
    for (int has_pairs = 0; has_pairs < 2 && device.type == SHOAL_DEVICE_CUDA; has_pairs++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const problem given = new_problem(COUNT, 2, SHOAL_FLOAT32, 1, has_pairs ? 2 : 3);
        clustering expected = new_clustering(COUNT);
        for (int32_t i = 0; i < COUNT; i++) {
            const int32_t triple = i % TRIPLES,
                          spot = (int32_t)((int64_t)triple * 1000003 % TRIPLES), line = spot / ROW,
                          member = i / TRIPLES;
            point_of(&given, i)[0] = spot % ROW * 4 + offsets[has_pairs][member];
            point_of(&given, i)[1] = line * 2;
            expected.core[i] = has_pairs ? member < 2 : member == 1;
            expected.labels[i] = has_pairs && member == 2 ? -1 : triple;
        }
        expected.clusters = TRIPLES;
        check_same(&given, solve(&given), expected);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(copies_of_one_point), TEST(eps_above_the_extent), TEST(eps_below_the_spacing),
        TEST(shuffled_chain),      TEST(outliers_at_1e30),     TEST(crowds_just_out_of_reach),
        TEST(tilted_sheets),       TEST(millions_of_labels),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
