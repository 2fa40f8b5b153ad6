/* Metrics, boxes, groups, weights and holes, in random combinations, against brute force. */
#include <math.h>

#include "core/context.h"
#include "neighbors/methods.h"
#include "space/space_support.h"

static bool is_close(double found, double expected, double scale) {
    return found == expected || fabs(found - expected) <= 1e-9 * (fabs(expected) + scale);
}

static void for_random_problems(int cases, bool may_have_holes, void (*run)(problem *)) {
    for (int k = 0; k < cases; k++) {
        problem given = random_problem(may_have_holes);
        context->hooks.forced_method = (int)random_below(SEARCH_BY_BOTH + 1);
        describe_case("case %d: metric %d, %d axes", k, (int)given.metric, (int)given.dimensions);
        if (case_is_due())
            run(&given);
        release_temporaries();
    }
}

static void check_dbscan(problem *given) {
    check_same(given, solve(given), solve_by_brute_force(given));
}

static void dbscan_in_any_space(void) {
    for_random_problems(800, true, check_dbscan);
}

static void check_timed_dbscan(problem *given) {
    add_times_or_mask(given);
    check_dbscan(given);
}

static void dbscan_with_times_and_masks(void) {
    for_random_problems(600, true, check_timed_dbscan);
}

/* Enough points for scattered keys, long rows and full sub-cells. */
static void larger_clouds(void) {
    for (int k = 0; k < 6; k++) {
        problem given = new_problem(4200, 2 + k % 2, SHOAL_FLOAT32, 1, 30);
        fill_uniform(&given, k % 2 ? 6 : 14);
        add_groups(&given, 2, 7);
        add_weights(&given, k < 3 ? 1 : -1);
        given.metric = (shoal_metric)(k % 3);
        point_of(&given, 5)[1] = k % 3 ? 1e4 : 1e20;
        if (case_is_due())
            check_dbscan(&given);
    }
}

/* Huge nodes that are near in space but only here and there in time, on the grid and in the tree.
 */
static void crowds_in_time(void) {
    for (int k = 0; k < 9; k++) {
        release_temporaries();
        problem given = new_problem(k % 3 == 2 ? 2600 : 5000, 2 + k % 3 % 2, SHOAL_FLOAT64,
                                    k % 3 == 2 ? 111e3 : 1, 3);
        given.metric = k % 3 == 2 ? SHOAL_METRIC_GEO : SHOAL_METRIC_EUCLIDEAN;
        fill_uniform(&given, 0.45);
        given.time_eps = 100;
        given.has_whole_times = k & 2;
        given.times = temporary((size_t)given.count, sizeof *given.times);
        for (int64_t i = 0; i < given.count; i++)
            given.times[i] = (double)(i % (given.count > 3000 ? 4 : 2) * 120 + random_below(20));
        given.times[k * 200 + 1] = k & 4 ? 119 : 120;
        if (case_is_due())
            check_dbscan(&given);
    }
}

/* Patches of sparse points, up to where the sphere slopes too much for the first one's plane. */
static void times_far_from_the_first_point(void) {
    for (int k = 0; k < 12; k++) {
        release_temporaries();
        problem given = new_problem(800, 2, SHOAL_FLOAT64, 12e3, 1 + k % 2);
        given.metric = SHOAL_METRIC_GEO;
        given.time_eps = 1;
        given.times = temporary((size_t)given.count, sizeof *given.times);
        for (int64_t i = 1; i < given.count; i++) {
            point_of(&given, i)[0] = 90 - (30 + 5 * k) + random_uniform(0, 3);
            point_of(&given, i)[1] = 45 + random_uniform(0, 6);
            given.times[i] = random_uniform(0, 1.2);
        }
        point_of(&given, 0)[0] = 90;
        check_dbscan(&given);
    }
}

/* The last third of the points, taken off them. */
static problem split_off_queries(problem *given) {
    problem queries = *given;
    queries.count = given->count / 3;
    given->count -= queries.count;
    queries.values = point_of(given, given->count);
    queries.groups = given->groups ? given->groups + given->count : NULL;
    return queries;
}

static const shoal_space *space_with(const problem *given, const problem *queries) {
    shoal_space *space = space_of(given);
    if (given->groups)
        space->query_groups = space_of(queries)->groups;
    return space;
}

static void check_graph(problem *given) {
    const problem split = one_in(2) ? split_off_queries(given) : (problem){0};
    const problem *queries = split.values ? &split : given;
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = given->eps;
    options.space = space_with(given, queries);
    options.queries = split.values ? upload(host_points(queries)) : NULL;
    const shoal_array *offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, queries->count + 1));
    shoal_buffer *made[2];
    CHECK_OK(shoal_radius_graph(context, upload(host_points(given)), &options, offsets, &made[0],
                                &made[1], NULL));
    const int64_t *starts = download(offsets)->data;
    const int32_t *neighbors = download(shoal_buffer_array(made[0]))->data;
    const double *distances = download(shoal_buffer_array(made[1]))->data;
    for (int64_t i = 0, entry = 0; i < queries->count; i++) {
        for (int64_t j = 0; j < given->count; j++)
            if ((queries != given || i != j) && twin_neighbors(queries, i, given, j)) {
                CHECK(entry < starts[i + 1] && neighbors[entry] == j);
                CHECK(
                    is_close(distances[entry++], twin_distance(queries, i, given, j), given->eps));
            }
        CHECK(entry == starts[i + 1]);
    }
    shoal_buffer_destroy(made[0]);
    shoal_buffer_destroy(made[1]);
}

static void radius_graphs_in_any_space(void) {
    for_random_problems(200, false, check_graph);
}

static void check_prediction(problem *given) {
    const problem queries = split_off_queries(given);
    const clustering found = solve(given);
    shoal_predict_options options;
    shoal_predict_options_init(&options, sizeof options);
    options.eps = given->eps;
    options.space = space_with(given, &queries);
    const shoal_array *predicted = poisoned(shoal_vector(NULL, SHOAL_INT32, queries.count));
    CHECK_OK(shoal_predict(context, upload(host_points(given)),
                           upload(shoal_vector(found.labels, SHOAL_INT32, given->count)),
                           upload(shoal_vector(found.core, SHOAL_BOOL, given->count)),
                           upload(host_points(&queries)), &options, predicted));
    const int32_t *labels = download(predicted)->data;
    for (int64_t i = 0; i < queries.count; i++) {
        uint32_t lowest = UINT32_MAX;
        for (int64_t j = 0; j < given->count; j++)
            if (found.core[j] && (uint32_t)found.labels[j] < lowest &&
                twin_neighbors(&queries, i, given, j))
                lowest = (uint32_t)found.labels[j];
        CHECK(labels[i] == (int32_t)lowest);
    }
}

static void predictions(void) {
    for_random_problems(200, true, check_prediction);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void check_k_distances(problem *given) {
    shoal_k_options options;
    shoal_k_options_init(&options, sizeof options);
    options.k = 1 + random_below(one_in(4) || given->count < 9 ? given->count : 9);
    options.space = space_of(given);
    const shoal_array *output = poisoned(shoal_vector(NULL, SHOAL_FLOAT64, given->count));
    CHECK_OK(shoal_k_distances(context, upload(host_points(given)), &options, output));
    const double *found = download(output)->data;
    double *all = temporary((size_t)given->count, sizeof *all);
    for (int64_t i = 0; i < given->count; i += 1 + i / 16) {
        for (int64_t j = 0; j < given->count; j++) {
            const double distance = twin_distance(given, i, given, j);
            all[j] = isnan(distance) ? INFINITY : distance;
        }
        const bool is_hole = all[i] == INFINITY;
        qsort(all, (size_t)given->count, sizeof *all, ascending);
        CHECK(is_hole ? isnan(found[i]) : is_close(found[i], all[options.k - 1], given->eps));
    }
    const int64_t i = random_below(given->count);
    given->eps = found[i];
    given->min_samples = options.k;
    given->weights = NULL;
    CHECK(!isfinite(found[i]) || solve(given).core[i]);
}

static void k_distances(void) {
    for_random_problems(200, true, check_k_distances);
}

static const void *column_of(const shoal_buffer *buffer) {
    return download(shoal_buffer_array(buffer))->data;
}

/* The centroid is checked where it is a plain mean, and all else from the centroid. */
static void check_row(const problem *given, const int32_t *labels, const shoal_summary *summary,
                      int32_t row) {
    problem centres = *given;
    centres.values = (double *)column_of(summary->centroid);
    centres.dtype = SHOAL_FLOAT64;
    centres.groups = NULL;
    const int64_t axes = given->dimensions;
    const double *lower = column_of(summary->lower), *upper = column_of(summary->upper);
    double size = 0, weight = 0, squares = 0, nearest = INFINITY;
    for (int64_t axis = 0; axis < axes; axis++) {
        double least = INFINITY, greatest = -INFINITY, sum = 0;
        size = weight = squares = 0;
        for (int64_t i = 0; i < given->count; i++) {
            if (labels[i] != row)
                continue;
            const double own = given->weights ? given->weights[i] : 1;
            const double value = twin_value(given, i, axis),
                         distance = twin_distance(given, i, &centres, row);
            least = fmin(least, value);
            greatest = fmax(greatest, value);
            nearest = fmin(nearest, distance);
            size++;
            weight += own;
            sum += own * value;
            squares += own * distance * distance;
        }
        CHECK(lower[row * axes + axis] == least && upper[row * axes + axis] == greatest);
        if (given->metric < SHOAL_METRIC_COSINE && !(given->box && given->box[axis] > 0))
            CHECK(is_close(point_of(&centres, row)[axis], sum / weight, 1));
    }
    CHECK(((const int64_t *)column_of(summary->cluster))[row] == row);
    CHECK((double)((const int64_t *)column_of(summary->sizes))[row] == size);
    CHECK(((const double *)column_of(summary->weight))[row] == weight);
    if (!isfinite(squares)) /* the twin has no distance from a zero vector */
        return;
    CHECK(is_close(((const double *)column_of(summary->radius))[row], sqrt(squares / weight),
                   given->eps));
    const int32_t chosen = ((const int32_t *)column_of(summary->representative))[row];
    CHECK(labels[chosen] == row);
    CHECK(is_close(twin_distance(given, chosen, &centres, row), nearest, given->eps));
}

static void check_summary(problem *given) {
    if (given->weights)
        add_weights(given, 1);
    const clustering found = solve(given);
    shoal_summary_options options;
    shoal_summary_options_init(&options, sizeof options);
    options.space = space_of(given);
    options.weights = weights_of(given);
    shoal_summary summary = {.size = sizeof summary};
    CHECK_OK(shoal_summarize(context, upload(host_points(given)),
                             upload(shoal_vector(found.labels, SHOAL_INT32, given->count)),
                             &options, &summary));
    CHECK(summary.n_clusters == found.clusters);
    for (int32_t row = 0; row < found.clusters; row += 1 + row)
        check_row(given, found.labels, &summary, row);
    shoal_summary_release(&summary);
}

static void summaries(void) {
    for_random_problems(200, true, check_summary);
}

/* In a box that is unrolled, in one too small for that, and along an open axis. */
static void holes_in_a_box_are_named(void) {
    static const double lengths[] = {50, 3, 0}, holes[] = {NAN, INFINITY, -INFINITY};
    for (int k = 0; k < COUNT_OF(lengths) * COUNT_OF(holes); k++) {
        problem given = new_problem(200, 2, k % 2 ? SHOAL_FLOAT32 : SHOAL_FLOAT64, 1, 3);
        given.box = (double[]){50, lengths[k / COUNT_OF(holes)]};
        fill_uniform(&given, 50);
        point_of(&given, 77)[1] = point_of(&given, 150)[0] = holes[k % COUNT_OF(holes)];
        const shoal_dbscan_options options = options_of(&given);
        const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, given.count));
        CHECK_FAILS(shoal_dbscan(context, upload(host_points(&given)), &options, labels, NULL),
                    SHOAL_ERROR_VALUE, "in row 77;");
    }
}

static void points_outside_a_box_without_ghosts(void) {
    problem given = new_problem(300, 2, SHOAL_FLOAT32, 1, 3);
    given.box = (double[]){64, 64};
    fill_uniform(&given, 20);
    for (int64_t i = 0; i < given.count; i++)
        point_of(&given, i)[i % 2] += 64 * (double)(random_below(5) - 2) + 10;
    check_dbscan(&given);
}

/* The twin's row, cut to its nearest, and of equally near ones the lowest. */
static bool is_in_row(const problem *given, int64_t i, int64_t j, int64_t cap) {
    if (i == j || !twin_neighbors(given, i, given, j))
        return false;
    const double distance = twin_distance(given, i, given, j);
    int64_t nearer = 0;
    for (int64_t k = 0; cap < given->count && k < given->count; k++) {
        const double other = twin_distance(given, i, given, k);
        nearer += k != i && (other < distance || (other == distance && k < j));
    }
    return nearer < cap;
}

static void check_timed_graph(problem *given) {
    given->count = given->count > 300 ? 300 : given->count;
    add_times_or_mask(given);
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = given->eps;
    options.space = space_of(given);
    if (given->metric == SHOAL_METRIC_CHEBYSHEV && !given->box) /* whose twin has exact ties */
        options.max_neighbors = 1 + random_below(3);
    const shoal_array *points = upload(host_points(given));
    const shoal_array *offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, given->count + 1)),
                      *degrees = poisoned(shoal_vector(NULL, SHOAL_INT32, given->count));
    shoal_buffer *made = NULL;
    CHECK_OK(shoal_radius_graph(context, points, &options, offsets, &made, NULL, NULL));
    CHECK_OK(shoal_radius_degrees(context, points, &options, degrees, NULL));
    const int64_t *starts = download(offsets)->data;
    const int32_t *lengths = download(degrees)->data,
                  *neighbors = download(shoal_buffer_array(made))->data;
    int64_t edge = 0;
    for (int64_t i = 0; i < given->count; i++) {
        CHECK(starts[i] == edge);
        for (int64_t j = 0; j < given->count; j++)
            if (is_in_row(given, i, j, options.max_neighbors)) {
                CHECK(edge < starts[i + 1] && neighbors[edge] == j);
                edge++;
            }
        CHECK(starts[i + 1] == edge && lengths[i] == edge - starts[i]);
    }
    shoal_buffer_destroy(made);
}

static void radius_graphs_with_times_and_masks(void) {
    for_random_problems(300, false, check_timed_graph);
}

/* The sky is the globe with its axes swapped, and degrees for metres. */
static void the_sky(void) {
    problem globe = new_problem(600, 2, SHOAL_FLOAT64, 0, 3),
            sky = new_problem(600, 2, SHOAL_FLOAT64, 0.4, 3);
    globe.metric = SHOAL_METRIC_GEO;
    globe.eps = sky.eps * M_PI / 180 * 6371008.8;
    sky.metric = SHOAL_METRIC_SKY;
    for (int64_t i = 0; i < sky.count; i++) {
        point_of(&sky, i)[0] = point_of(&globe, i)[1] = fmod(random_uniform(350, 370), 360);
        point_of(&sky, i)[1] = point_of(&globe, i)[0] = random_uniform(55, 65);
    }
    const clustering found = solve(&sky);
    CHECK(found.clusters > 5);
    check_same(&sky, found, solve_by_brute_force(&globe));
    point_of(&sky, 9)[1] = 91;
    const shoal_dbscan_options options = options_of(&sky);
    CHECK_FAILS(shoal_dbscan(context, upload(host_points(&sky)), &options,
                             poisoned(shoal_vector(NULL, SHOAL_INT32, sky.count)), NULL),
                SHOAL_ERROR_VALUE, "declination beyond 90 degrees in row 9");
}

static void bad_times_are_refused(void) {
    problem given = new_problem(3, 2, SHOAL_FLOAT64, 1, 2);
    given.times = (double[]){0, INFINITY, 1};
    const shoal_array points = host_points(&given);
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, 3));
    shoal_space *space = space_of(&given);
    shoal_dbscan_options options = options_of(&given);
    options.space = space;
    CHECK_FAILS(shoal_dbscan(context, &points, &options, labels, NULL), SHOAL_ERROR_VALUE,
                "time has NaN or infinity in row 1");
    const shoal_k_options nearest = {sizeof nearest, 2, space};
    CHECK_FAILS(shoal_k_distances(context, &points, &nearest, poisoned(*space->time)),
                SHOAL_ERROR_VALUE, "time is only for DBSCAN");
    space->time_eps = -1;
    CHECK_FAILS(shoal_dbscan(context, &points, &options, labels, NULL), SHOAL_ERROR_VALUE,
                "time_eps is -1");
    space->mask = space->time;
    CHECK_FAILS(shoal_dbscan(context, &points, &options, labels, NULL), SHOAL_ERROR_TYPE,
                "mask has dtype float64");
}

static void bad_spaces_are_refused(void) {
    problem given = new_problem(3, 2, SHOAL_FLOAT64, 1, 2);
    const shoal_array points = host_points(&given);
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, 3));
    shoal_dbscan_options options = options_of(&given);
    shoal_space space = {.size = sizeof space, .metric = (shoal_metric)77};
    options.space = &space;
    CHECK_FAILS(shoal_dbscan(context, &points, &options, labels, NULL), SHOAL_ERROR_VALUE,
                "metric is 77");
    space.size = 8;
    CHECK_FAILS(shoal_dbscan(context, &points, &options, labels, NULL), SHOAL_ERROR_VALUE,
                "space->size is 8");
    options.size = offsetof(shoal_dbscan_options, space); /* as the first release had it */
    CHECK_OK(shoal_dbscan(context, &points, &options, labels, NULL));
    shoal_summary summary = {.size = sizeof summary, .n_clusters = 5};
    CHECK_FAILS(shoal_summarize(context, &points, labels, NULL, &summary), SHOAL_ERROR_VALUE,
                "options is NULL");
    CHECK(summary.n_clusters == 0 && !summary.centroid);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(dbscan_in_any_space),
                                 TEST(dbscan_with_times_and_masks),
                                 TEST(radius_graphs_with_times_and_masks),
                                 TEST(crowds_in_time),
                                 TEST(times_far_from_the_first_point),
                                 TEST(the_sky),
                                 TEST(bad_times_are_refused),
                                 TEST(larger_clouds),
                                 TEST(radius_graphs_in_any_space),
                                 TEST(predictions),
                                 TEST(k_distances),
                                 TEST(summaries),
                                 TEST(holes_in_a_box_are_named),
                                 TEST(points_outside_a_box_without_ghosts),
                                 TEST(bad_spaces_are_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
