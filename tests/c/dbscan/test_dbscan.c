/* DBSCAN against its brute-force twin, on inputs made to find each method's weak spots. */
#include <float.h>
#include <math.h>

#include "dbscan/dbscan_support.h"

static const shoal_dtype precisions[] = {SHOAL_FLOAT32, SHOAL_FLOAT64};

/* Up to `most` points with any precision, threshold and thread count. */
static problem random_problem(int64_t most, int64_t dimensions, double eps) {
    static const int64_t thresholds[] = {1, 2, 2, 3, 4, 5, 9, 20, 70};
    static const int64_t sizes[] = {1, 1, 1, 2, 3, 12};
    static const int threads[] = {1, 2, 5};
    release_temporaries();
    CHECK_OK(shoal_context_set_threads(context, PICK(threads)));
    const int64_t count = random_count(most);
    const shoal_dtype dtype = PICK(precisions);
    problem made = new_problem(count, dimensions, dtype, eps, PICK(thresholds));
    made.min_cluster_size = PICK(sizes);
    return made;
}

/* The side of a cube that holds `crowding` points to each cube of side eps. */
static double side_for(const problem *given, double crowding) {
    return given->eps * pow((double)given->count / crowding, 1.0 / (double)given->dimensions);
}

static void fill_blobs(const problem *given, double side) {
    const int64_t blobs = 1 + random_below(12);
    fill_uniform(given, side);
    for (int64_t i = blobs; i < given->count - given->count / 8; i++) {
        const int64_t blob = random_below(blobs);
        const double width = given->eps * 0.05 * (double)(1 + blob * blob);
        for (int64_t axis = 0; axis < given->dimensions; axis++)
            point_of(given, i)[axis] =
                point_of(given, blob)[axis] + width * random_uniform(-1, 1) * random_uniform(0, 1);
    }
    shuffle_points(given);
}

static void uniform_clouds(void) {
    for (int round = 0; round < 150; round++) {
        const problem given = random_problem(2500, 1 + round % 3, random_uniform(0.01, 3));
        const double crowding = (double)given.min_samples * random_uniform(0.02, 0.6);
        fill_uniform(&given, side_for(&given, crowding));
        check_against_twin(&given);
    }
}

static void blobs_of_mixed_density(void) {
    for (int round = 0; round < 150; round++) {
        const problem given = random_problem(3000, 1 + round % 3, 1);
        fill_blobs(&given, random_uniform(1, 30));
        check_against_twin(&given);
    }
}

/* Rods and sheets along any axis, down to one cell thick, so that a few points in a row of the sort
 * span several rows of cells. Some have weights or groups. */
static void thin_clouds(void) {
    for (int round = 0; round < 240; round++) {
        problem given = random_problem(1500, 2 + round % 2, 1);
        const double crowding = (double)given.min_samples * random_uniform(0.02, 0.6);
        double sides[3], volume = 1;
        for (int axis = 0; axis < given.dimensions; axis++)
            volume *= sides[axis] = random_uniform(0.5, random_below(2) ? 3 : 12);
        sides[random_below(given.dimensions)] *= (double)given.count / crowding / volume;
        if (random_below(3) == 0)
            given.weights = temporary((size_t)given.count, sizeof *given.weights);
        if (random_below(3) == 0)
            given.groups = temporary((size_t)given.count, sizeof *given.groups);
        for (int64_t i = 0; i < given.count; i++) {
            for (int axis = 0; axis < given.dimensions; axis++)
                point_of(&given, i)[axis] = random_uniform(0, sides[axis]);
            if (given.weights)
                given.weights[i] = (double)(1 + random_below(8)) / 4;
            if (given.groups)
                given.groups[i] = random_below(3);
        }
        check_against_twin(&given);
    }
}

static void tiny_inputs(void) {
    for (int round = 0; round < 600; round++) {
        const problem given = random_problem(40, 1 + round % 5, 1);
        fill_uniform(&given, random_uniform(0, 6));
        check_against_twin(&given);
    }
}

/* A few points have a table of few entries, each of which spans a large part of the keys, and one
 * vector of them spans nearly all. The sides grow slowly enough to give keys of every width. */
static void few_points_far_apart(void) {
    for (int64_t count = 2; count <= 17; count++)
        for (int step = 64; step < 288; step += step < 128 ? 1 : 7) {
            release_temporaries();
            const problem given = new_problem(count, 2 + step % 2, PICK(precisions), 1, 3);
            fill_uniform(&given, exp2(step / 8.0));
            for (int64_t i = 1; i < count && i < 3; i++)
                memcpy(point_of(&given, i), given.values,
                       sizeof(double) * (size_t)given.dimensions);
            check_against_twin(&given);
        }
}

/* Many pairs lie exactly at eps, or a rounding error to either side of it. */
static void lattices(void) {
    static const double steps[] = {1, 0.1, 0.3, 1e-3};
    static const double squared_reaches[] = {1, 2, 3, 4, 5, 9, 25};
    static const double offsets[] = {0, 0, -7, 1e3};
    for (int round = 0; round < 200; round++) {
        const double step = PICK(steps), offset = PICK(offsets);
        const problem given =
            random_problem(1200, 1 + round % 4, step * sqrt(PICK(squared_reaches)));
        const int64_t sites = 2 + (int64_t)(side_for(&given, random_uniform(0.3, 3)) / step);
        for (int64_t k = 0; k < given.count * given.dimensions; k++)
            given.values[k] = offset + step * (double)random_below(sites);
        check_against_twin(&given);
    }
}

/* Pairs in any direction whose distance is eps to within a few roundings of float32 or float64. */
static void pairs_at_the_edge(void) {
    for (int round = 0; round < 60; round++) {
        problem given = random_problem(600, 2 + round % 2, random_uniform(0.5, 2));
        given.min_samples = 2 + round % 4 / 2;
        fill_uniform(&given, 12 * given.eps);
        const double rounding = given.dtype == SHOAL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
        for (int64_t i = 1; i < given.count; i += 1 + i % 2) {
            double *from = point_of(&given, i - 1), *to = point_of(&given, i), length = 0;
            for (int64_t axis = 0; axis < given.dimensions; axis++)
                length = hypot(length, to[axis] - from[axis]);
            const double stretch = given.eps / length * (1 + rounding * random_uniform(-2, 2));
            for (int64_t axis = 0; axis < given.dimensions; axis++)
                to[axis] = from[axis] + (to[axis] - from[axis]) * stretch;
        }
        check_against_twin(&given);
    }
}

/* Near 6e6, float32 steps by a half, and a square taken before the difference loses everything. */
static void map_coordinates(void) {
    for (int round = 0; round < 30; round++) {
        problem given = random_problem(2000, 2 + round % 3, 1);
        given.dtype = SHOAL_FLOAT32;
        fill_uniform(&given, side_for(&given, 1.5));
        for (int64_t k = 0; k < given.count * given.dimensions; k++)
            given.values[k] += 6e6;
        check_against_twin(&given);
    }
}

/* Squares that leave float32's range, and coordinates below its normal range. */
static void extreme_scales(void) {
    static const double narrow[] = {1e-42, 1e-30, 1e-20, 1e-15, 1e15, 1e19, 1e35};
    static const double wide[] = {1e-150, 1e-100, 1e100, 1e150};
    for (int round = 0; round < 90; round++) {
        problem given = random_problem(500, 1 + round % 4, 1);
        given.eps = given.dtype == SHOAL_FLOAT32 ? PICK(narrow) : PICK(wide);
        fill_uniform(&given, side_for(&given, 1));
        check_against_twin(&given);
    }
}

/* Far islands, some so far out that only equal coordinates are neighbours. */
static void outliers(void) {
    static const double places[] = {1e4, 1e7, 3e9, 1e15, 0x1p54, 1e30, FLT_MAX};
    for (int round = 0; round < 90; round++) {
        const problem given = random_problem(round % 10 ? 1000 : 6000, 1 + round % 4, 1);
        fill_uniform(&given, side_for(&given, 2));
        const double place = round % 7 || given.dtype == SHOAL_FLOAT32 ? PICK(places) : DBL_MAX;
        for (int64_t k = 0; k < given.count * given.dimensions; k++)
            given.values[k] += random_below(3) ? -4 : place * (double)(random_below(3) - 1);
        check_against_twin(&given);
    }
}

static void eps_far_from_the_extent(void) {
    static const double reaches[] = {1e-150, 1e-30, 1e-12, 1e-6, 1e6, 1e30, 1e150};
    for (int round = 0; round < 84; round++) {
        const problem given = random_problem(900, 1 + round % 4, reaches[round % 7]);
        fill_uniform(&given, 1);
        for (int64_t i = given.count / 3 + 1; i < given.count; i++) /* copies stay neighbours */
            memcpy(point_of(&given, i), point_of(&given, random_below(i)),
                   sizeof(double) * (size_t)given.dimensions);
        check_against_twin(&given);
    }
}

/* Two slanted sheets, large enough for each pass of the linking. They are just out of reach, but
 * for one point in every other round. */
static void facing_crowds(void) {
    static const int64_t sizes[] = {30, 300, 2600, 5000};
    for (int round = 0; round < 32; round++) {
        release_temporaries();
        const problem given =
            new_problem(sizes[round / 8], 2 + round / 2 % 2, precisions[round / 4 % 2], 1, 4);
        const double along = 1 / sqrt((double)given.dimensions);
        for (int64_t i = 0; i < given.count; i++) {
            const bool bridge = round % 2 && i == 1;
            const double slide = i < 2 ? 0.03 : random_uniform(0, 0.1);
            for (int64_t axis = 0; axis < given.dimensions; axis++)
                point_of(&given, i)[axis] = (double)(i % 2) * along * (bridge ? 0.999999 : 1.0001);
            point_of(&given, i)[0] += slide;
            point_of(&given, i)[1] -= slide;
        }
        shuffle_points(&given);
        const clustering expected = solve_by_brute_force(&given);
        CHECK(expected.clusters == 2 - round % 2);
        check_same(&given, solve(&given), expected);
    }
}

/* Crowds on a lattice whose step is about eps: many undecided pairs of nodes at once. */
static void lattice_of_crowds(void) {
    for (int round = 0; round < 12; round++) {
        release_temporaries();
        const problem given = new_problem(4000, 2 + round % 2, precisions[round / 2 % 2], 1, 3);
        const int64_t sites = given.dimensions == 2 ? 3 + round : 2 + round / 2;
        for (int64_t k = 0; k < given.count * given.dimensions; k++)
            given.values[k] = 1.0185 * (double)random_below(sites) + random_uniform(0, 0.02);
        check_against_twin(&given);
    }
}

static void border_point_joins_nothing(void) {
    double line[] = {2, 2.1, 2.2, 2.3, 1, 0, -0.1, -0.2, -0.3, 9};
    const problem given = {line, COUNT_OF(line), 1, SHOAL_FLOAT64, 1, 4, .min_cluster_size = 1};
    int32_t labels[] = {0, 0, 0, 0, 0, 1, 1, 1, 1, -1};
    bool core[] = {1, 1, 1, 1, 0, 1, 1, 1, 1, 0};
    check_same(&given, solve(&given), (clustering){labels, core, 2});
}

/* A pair that straddles each face, edge and corner of a cell. */
static void neighbors_in_every_direction(void) {
    for (int direction = 0; direction < 27; direction++) {
        double values[3][3] = {{0}};
        for (int axis = 0, rest = direction; axis < 3; axis++, rest /= 3) {
            values[1][axis] = 5.001 - 0.2 * (rest % 3 - 1);
            values[2][axis] = 5.001 + 0.2 * (rest % 3 - 1);
        }
        const problem given = {values[0], 3, 3, SHOAL_FLOAT32, 1, 2, .min_cluster_size = 1};
        int32_t labels[] = {-1, 0, 0};
        bool core[] = {0, 1, 1};
        check_same(&given, solve(&given), (clustering){labels, core, 1});
    }
}

static void more_dimensions(void) {
    static const int64_t dimensions[] = {4, 5, 7, 16, 33, 300};
    for (int round = 0; round < 36; round++) {
        problem given = random_problem(1500, dimensions[round % 6], 1);
        fill_blobs(&given, 5);
        given.eps = 0.2 * sqrt((double)given.dimensions);
        check_against_twin(&given);
    }
}

static void no_points(void) {
    for (int64_t dimensions = 0; dimensions <= 5; dimensions++) {
        const problem given = new_problem(0, dimensions, SHOAL_FLOAT32, 1, 5);
        CHECK(solve(&given).clusters == 0);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(uniform_clouds),
        TEST(blobs_of_mixed_density),
        TEST(thin_clouds),
        TEST(tiny_inputs),
        TEST(few_points_far_apart),
        TEST(lattices),
        TEST(pairs_at_the_edge),
        TEST(map_coordinates),
        TEST(extreme_scales),
        TEST(outliers),
        TEST(eps_far_from_the_extent),
        TEST(facing_crowds),
        TEST(lattice_of_crowds),
        TEST(border_point_joins_nothing),
        TEST(neighbors_in_every_direction),
        TEST(more_dimensions),
        TEST(no_points),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
