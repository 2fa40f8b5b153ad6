/* Points with hundreds of neighbours each, which are counted in bulk, against brute force. */
#include <math.h>

#include "core/context.h"
#include "neighbors/methods.h"
#include "space/space_support.h"

/* The median number of neighbours, so that about half of the points are core. */
static int64_t usual_count(const problem *given) {
    enum { SAMPLES = 5 };
    int64_t counts[SAMPLES] = {0}, median = 1;
    for (int64_t i = 0; i < SAMPLES; i++)
        for (int64_t j = 0; j < given->count; j++)
            counts[i] += twin_neighbors(given, i, given, j);
    for (int a = 0; a < SAMPLES; a++) {
        int lower = 0;
        for (int b = 0; b < SAMPLES; b++)
            lower += counts[b] < counts[a];
        median = lower <= SAMPLES / 2 && counts[a] > median ? counts[a] : median;
    }
    return median;
}

/* On a lattice, many pairs are exactly eps apart, and many sums exactly min_samples. */
static void dense_clouds(void) {
    static const int64_t dimensions[] = {1, 2, 3, 4, 5, 6, 8};
    static const double weights[][2] = {{1, -1}, {0.25, 0.5}, {1, 0x1p-30}, {3, -0x1p-27}};
    for (int round = 0; round < 84; round++) {
        release_temporaries();
        const int64_t axes = dimensions[round % COUNT_OF(dimensions)];
        problem given = new_problem(1100 + random_below(1500), axes,
                                    one_in(2) ? SHOAL_FLOAT32 : SHOAL_FLOAT64, 5, 1);
        fill_uniform(&given, 14 / sqrt((double)axes) * random_uniform(0.6, 2));
        const bool is_lattice = one_in(3);
        const double far = one_in(3) ? 1e5 : 0;
        for (int64_t k = 0; k < given.count * axes; k++)
            given.values[k] = (is_lattice ? floor(given.values[k]) : given.values[k]) + far;
        point_of(&given, given.count - 1)[0] = one_in(3) ? 1e30 : far;
        given.metric = one_in(3) ? (shoal_metric)(1 + random_below(2)) : SHOAL_METRIC_EUCLIDEAN;
        if (one_in(3))
            add_groups(&given, 3, 7);
        given.min_samples = usual_count(&given);
        if (round % 3 == 0) {
            const double *kinds = weights[random_below(COUNT_OF(weights))];
            given.weights = temporary((size_t)given.count, sizeof(double));
            for (int64_t i = 0; i < given.count; i++)
                given.weights[i] = kinds[one_in(8)];
            given.min_samples =
                1 + (int64_t)((double)given.min_samples * (7 * kinds[0] + kinds[1]) / 8);
        }
        context->hooks.forced_method = one_in(4) ? SEARCH_AS_FITS : SEARCH_IN_BULK;
        check_against_twin(&given);
    }
}

/* A tree of three levels, whose upper nodes count whole, against counting point by point. */
static void many_points(void) {
    for (int round = 0; round < 4; round++) {
        release_temporaries();
        problem given =
            new_problem(40000, round % 2 ? 4 : 2, SHOAL_FLOAT32, 1, round % 2 ? 600 : 3000);
        fill_uniform(&given, round % 2 ? 3.5 : 6);
        given.weights = round < 2 ? NULL : temporary((size_t)given.count, sizeof(double));
        for (int64_t i = 0; given.weights && i < given.count; i++)
            given.weights[i] = one_in(10) ? -1 : 1.25;
        if (!case_is_due())
            continue;
        context->hooks.forced_method = round % 2 ? SEARCH_BY_PRODUCTS : SEARCH_BY_TREE;
        const clustering one_by_one = solve(&given);
        context->hooks.forced_method = SEARCH_AS_FITS;
        check_same(&given, solve(&given), one_by_one);
        CHECK(memchr(one_by_one.core, true, (size_t)given.count) &&
              memchr(one_by_one.core, false, (size_t)given.count));
    }
}

/* A weight just below a power of two has the most units, and a point at a corner of its leaf
 * reaches nearly a whole list of candidates. */
static void the_heaviest_units(void) {
    static const double weights[][2] = {{0.999, 0.999}, {1.999, 0.5}, {-0.999, 7.999}};
    for (int round = 0; round < 2 * COUNT_OF(weights); round++) {
        release_temporaries();
        const double *kinds = weights[round / 2], mean = (7 * kinds[0] + kinds[1]) / 8;
        problem given = new_problem(5000, 2 + round % 2, SHOAL_FLOAT32, 1, 1);
        fill_uniform(&given, 2.2);
        given.min_samples = 1 + (int64_t)((double)usual_count(&given) * fmax(mean, 0));
        given.weights = temporary((size_t)given.count, sizeof(double));
        for (int64_t i = 0; i < given.count; i++)
            given.weights[i] = kinds[one_in(8)];
        context->hooks.forced_method = SEARCH_IN_BULK;
        check_against_twin(&given);
    }
}

/* The few points at its centre have every leaf of the shell in doubt. Those of the shell reach only
 * a quarter of it. */
static void a_shell_at_eps(void) {
    enum { CENTRE = 100, SHELL = 80000 };
    problem given = new_problem(CENTRE + SHELL, 3, SHOAL_FLOAT32, 1, 1);
    for (int64_t i = 0; i < given.count; i++) {
        const double height = random_uniform(-1, 1), angle = random_uniform(0, 2 * acos(-1));
        const double radius = i < CENTRE ? 0.01 : random_uniform(0.99, 1.01),
                     across = radius * sqrt(1 - height * height);
        double *point = point_of(&given, i);
        point[0] = (float)(across * cos(angle));
        point[1] = (float)(across * sin(angle));
        point[2] = (float)(radius * height);
    }
    given.min_samples = usual_count(&given);
    context->hooks.forced_method = SEARCH_IN_BULK;
    const clustering found = solve(&given);
    for (int64_t i = 0; i < CENTRE; i++) {
        int64_t count = 0;
        for (int64_t j = 0; j < given.count; j++)
            count += twin_neighbors(&given, i, &given, j);
        CHECK(found.core[i] == (count >= given.min_samples));
    }
    CHECK(!memchr(found.core + CENTRE, true, SHELL));
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(dense_clouds), TEST(many_points), TEST(the_heaviest_units),
                                 TEST(a_shell_at_eps)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
