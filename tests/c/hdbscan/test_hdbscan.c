/* HDBSCAN and its hierarchies against brute force, against DBSCAN, and against themselves. */
#include "core/context.h"
#include "hdbscan/hdbscan_twin.h"
#include "neighbors/methods.h"
#include "neighbors/nearest_twin.h"
#include "space/clouds.h"

/* ---- Calls ---- */

static const shoal_array *room_for(shoal_dtype dtype, int64_t count) {
    return poisoned(shoal_vector(NULL, dtype, count));
}

static shoal_hdbscan_options plain_options(int64_t min_cluster_size) {
    shoal_hdbscan_options options;
    shoal_hdbscan_options_init(&options, sizeof options);
    options.min_cluster_size = min_cluster_size;
    return options;
}

/* Its epsilon is often one of the heights. */
static shoal_hdbscan_options random_options(const twin_hierarchy *twin) {
    shoal_hdbscan_options options = plain_options(2 + random_below(one_in(4) ? 30 : 5));
    const int64_t pair = random_below(twin->count * twin->count);
    options.method = one_in(3) ? SHOAL_SELECT_LEAF : SHOAL_SELECT_EOM;
    options.allow_single_cluster = one_in(3);
    options.max_cluster_size = one_in(4) ? 1 + random_below(twin->count) : INT64_MAX;
    if (one_in(3) && isfinite(twin->joins[pair]))
        options.epsilon = twin->joins[pair] * (one_in(2) ? 1 : random_uniform(0.3, 1.1));
    return options;
}

static const shoal_array *add_outputs(shoal_hdbscan_options *options, int64_t count) {
    options->probabilities = room_for(SHOAL_FLOAT64, count);
    options->outlier_scores = room_for(SHOAL_FLOAT64, count);
    options->core_distances = room_for(SHOAL_FLOAT64, count);
    options->limits = room_for(SHOAL_FLOAT64, count / options->min_cluster_size);
    return room_for(SHOAL_INT32, count);
}

static selected results_of(const shoal_hdbscan_options *options, const shoal_array *labels,
                           shoal_hdbscan_info info) {
    return (selected){download(labels)->data,
                      download(options->probabilities)->data,
                      download(options->outlier_scores)->data,
                      download(options->core_distances)->data,
                      download(options->limits)->data,
                      info.n_clusters};
}

static selected fit(const problem *given, shoal_hdbscan_options options, shoal_hierarchy **kept) {
    const shoal_array *labels = add_outputs(&options, given->count);
    shoal_hdbscan_info info = {.size = sizeof info};
    options.min_samples = given->min_samples;
    options.space = space_of(given);
    CHECK_OK(shoal_hdbscan(context, upload(host_points(given)), &options, labels, kept, &info));
    CHECK(info.device.type == context->device.type);
    return results_of(&options, labels, info);
}

static selected select_again(const shoal_hierarchy *hierarchy, int64_t count,
                             shoal_hdbscan_options options) {
    const shoal_array *labels = add_outputs(&options, count);
    shoal_hdbscan_info info = {.size = sizeof info};
    CHECK_OK(shoal_hierarchy_select(context, hierarchy, &options, labels, &info));
    return results_of(&options, labels, info);
}

static void check_selected(int64_t count, selected found, selected expected) {
    CHECK(found.clusters == expected.clusters);
    for (int64_t i = 0; i < count; i++) {
        CHECK(found.core_distances[i] == expected.core_distances[i] ||
              (isnan(found.core_distances[i]) && isnan(expected.core_distances[i])));
        CHECK(found.labels[i] == expected.labels[i]);
        CHECK(found.probabilities[i] == expected.probabilities[i]);
        CHECK(found.outlier_scores[i] == expected.outlier_scores[i]);
        CHECK(i >= found.clusters || found.limits[i] == expected.limits[i]);
    }
}

/* ---- A hierarchy ---- */

/* A point's link is the lowest point that it joins first. */
static shoal_hierarchy *check_stored_form(const shoal_hierarchy *hierarchy,
                                          const twin_hierarchy *twin) {
    const int64_t n = twin->count;
    const shoal_array *links = room_for(SHOAL_INT32, n), *heights = room_for(SHOAL_FLOAT64, n),
                      *cores = room_for(SHOAL_FLOAT64, n);
    CHECK_OK(shoal_hierarchy_export(context, hierarchy, links, heights, cores));
    const int32_t *link = download(links)->data;
    const double *height = download(heights)->data;
    for (int64_t i = 0; i < n; i++) {
        int64_t first = 0;
        for (int64_t j = 0; j < i; j++)
            first = twin->joins[i * n + j] < twin->joins[i * n + first] ? j : first;
        CHECK(height[i] == (i > 0 ? twin->joins[i * n + first] : INFINITY));
        CHECK(isinf(height[i]) || link[i] == first);
    }
    shoal_hierarchy *imported = NULL;
    CHECK_OK(shoal_hierarchy_import(context, links, heights, cores, &imported));
    return imported;
}

/* Each row joins two whole clusters at the height at which all their points join. */
static void check_linkage(const shoal_hierarchy *hierarchy, const twin_hierarchy *twin) {
    const int64_t n = twin->count;
    const shoal_array *matrix = poisoned(shoal_matrix(NULL, SHOAL_FLOAT64, n - 1, 4));
    CHECK_OK(shoal_hierarchy_linkage(context, hierarchy, matrix));
    int64_t *lowest = temporary(2 * (size_t)n, sizeof *lowest),
            *sizes = temporary(2 * (size_t)n, sizeof *sizes), last[2] = {-1, -1};
    for (int64_t i = 0; i < n; i++) {
        lowest[i] = i;
        sizes[i] = 1;
    }
    const double *row = download(matrix)->data;
    for (int64_t made = n; made < 2 * n - 1; made++, row += 4) {
        const int64_t a = (int64_t)row[0], b = (int64_t)row[1];
        CHECK(a >= 0 && a < b && b < made && sizes[a] > 0 && sizes[b] > 0);
        const int64_t low = SHOAL_MIN(lowest[a], lowest[b]), high = SHOAL_MAX(lowest[a], lowest[b]);
        CHECK(row[2] == twin->joins[low * n + high] && row[3] == (double)(sizes[a] + sizes[b]));
        CHECK(made == n || row[2] > row[-2] ||
              (row[2] == row[-2] && (low > last[0] || (low == last[0] && high > last[1]))));
        lowest[made] = last[0] = low;
        last[1] = high;
        sizes[made] = sizes[a] + sizes[b];
        sizes[a] = sizes[b] = 0;
    }
}

typedef struct table {
    const double *reals;
    const int32_t *integers[3];
    int64_t rows;
} table;

/* The condensed tree, or with a size of 0 the sweep. */
static table table_of(const shoal_hierarchy *hierarchy, int64_t count, int64_t min_cluster_size) {
    const shoal_array *reals = room_for(SHOAL_FLOAT64, 2 * count), *integers[3];
    for (int k = 0; k < 3; k++)
        integers[k] = room_for(SHOAL_INT32, 2 * count);
    table made = {0};
    CHECK_OK(min_cluster_size
                 ? shoal_hierarchy_condensed(context, hierarchy, min_cluster_size, integers[0],
                                             integers[1], reals, integers[2], &made.rows)
                 : shoal_hierarchy_sweep(context, hierarchy, reals, integers[0], integers[1],
                                         integers[2], &made.rows));
    made.reals = download(reals)->data;
    for (int k = 0; k < 3; k++)
        made.integers[k] = download(integers[k])->data;
    return made;
}

static void check_same_tables(table a, table b) {
    CHECK(a.rows == b.rows);
    for (int64_t row = 0; row < a.rows; row++) {
        CHECK(a.reals[row] == b.reals[row]);
        for (int k = 0; k < 3; k++)
            CHECK(a.integers[k][row] == b.integers[k][row]);
    }
}

/* Against DBSCAN, and the sweep's row against both. */
static void check_cut(const problem *given, const shoal_hierarchy *hierarchy, table sweep,
                      double eps) {
    if (!(eps >= 1e-150 && eps <= 1e150))
        return;
    problem at_eps = *given;
    at_eps.eps = eps;
    at_eps.weights = NULL;
    at_eps.min_cluster_size = 1;
    const clustering expected = solve(&at_eps);
    const shoal_array *labels = room_for(SHOAL_INT32, given->count);
    shoal_hdbscan_info info = {.size = sizeof info};
    CHECK_OK(shoal_hierarchy_cut(context, hierarchy, eps, 1, labels, &info));
    const int32_t *found = download(labels)->data;
    int64_t *sizes = temporary((size_t)given->count, sizeof *sizes), noise = 0, largest = 0;
    for (int64_t i = 0; i < given->count; i++) {
        CHECK(found[i] == (expected.core[i] ? expected.labels[i] : -1));
        const int64_t size = found[i] < 0 ? 0 : ++sizes[found[i]];
        noise += found[i] < 0;
        largest = SHOAL_MAX(largest, size);
    }
    int64_t row = -1;
    while (row + 1 < sweep.rows && sweep.reals[row + 1] <= eps)
        row++;
    CHECK(info.n_clusters == expected.clusters);
    CHECK(row < 0 ? noise == given->count
                  : sweep.integers[0][row] == expected.clusters &&
                        sweep.integers[1][row] == noise && sweep.integers[2][row] == largest);
}

static void check_cuts(const problem *given, const shoal_hierarchy *hierarchy, int cuts) {
    const table sweep = table_of(hierarchy, given->count, 0);
    for (int k = 0; k < cuts && sweep.rows > 0; k++) {
        const double height = sweep.reals[k == 0 ? sweep.rows - 1 : random_below(sweep.rows)];
        check_cut(given, hierarchy, sweep,
                  k % 3 == 0   ? nextafter(height, 0)
                  : k % 3 == 1 ? height
                               : height * random_uniform(0.5, 2));
    }
}

/* ---- Against the twin ---- */

static void check_prediction(const problem *points, const problem *queries, selected fitted) {
    shoal_space *space = space_of(points);
    if (points->groups)
        space->query_groups = space_of(queries)->groups;
    const shoal_hdbscan_fit known = {
        sizeof known,
        points->min_samples,
        space,
        upload(shoal_vector(fitted.labels, SHOAL_INT32, points->count)),
        upload(shoal_vector(fitted.core_distances, SHOAL_FLOAT64, points->count)),
        upload(shoal_vector(fitted.limits, SHOAL_FLOAT64, fitted.clusters))};
    const shoal_array *predicted = room_for(SHOAL_INT32, queries->count);
    CHECK_OK(shoal_hdbscan_predict(context, upload(host_points(points)), &known,
                                   upload(host_points(queries)), predicted));
    const int32_t *labels = download(predicted)->data;
    const double *distances = queries == points ? NULL : twin_distances(points, queries);
    for (int64_t i = 0; i < queries->count; i++)
        CHECK(labels[i] ==
              (distances ? predict_by_brute_force(points->count, distances + i * points->count,
                                                  points->min_samples, fitted)
                         : fitted.labels[i]));
}

static void check_problem(problem *given, const char *kind, int number) {
    static const int64_t samples[] = {1, 1, 2, 3, 3, 5, 10, 17, 18, 70};
    given->min_samples = PICK(samples);
    given->count = SHOAL_MIN(given->count, MOST_TWIN_POINTS);
    const problem queries = split_off_queries(given, given->count / 8);
    describe_case("%s %d: %d points of %d float%d, min_samples %d, metric %d, method %d%s%s%s",
                  kind, number, (int)given->count, (int)given->dimensions,
                  given->dtype == SHOAL_FLOAT32 ? 32 : 64, (int)given->min_samples,
                  (int)given->metric, context->hooks.forced_method, given->box ? ", box" : "",
                  given->groups ? ", groups" : "", given->on_nan ? ", holes" : "");
    const twin_hierarchy twin = twin_of_points(given);
    shoal_hdbscan_options options = random_options(&twin);
    shoal_hierarchy *hierarchy = NULL;
    const selected found = fit(given, options, &hierarchy);
    shoal_hierarchy *imported = check_stored_form(hierarchy, &twin);
    check_selected(given->count, found, select_by_brute_force(&twin, &options));
    for (int k = 0; k < 4; k++) {
        options = random_options(&twin);
        check_selected(given->count,
                       select_again(k % 2 ? hierarchy : imported, given->count, options),
                       select_by_brute_force(&twin, &options));
    }
    check_same_tables(table_of(hierarchy, given->count, options.min_cluster_size),
                      table_of(imported, given->count, options.min_cluster_size));
    check_linkage(one_in(2) ? hierarchy : imported, &twin);
    check_cuts(given, one_in(2) ? hierarchy : imported, 3);
    check_prediction(given, &queries, found);
    check_prediction(given, given, found);
    shoal_hierarchy_destroy(hierarchy);
    shoal_hierarchy_destroy(imported);
}

/* Whether to run the next case, for which it frees the last one's memory. */
static bool begin_case(search_method method) {
    release_temporaries();
    context->hooks.forced_method = method;
    CHECK_OK(shoal_context_set_threads(context, 1 + (int)random_below(3)));
    return case_is_due();
}

static void hard_clouds(void) {
    static const int64_t dimensions[] = {1, 2, 2, 3, 4, 5, 8, 13, 33};
    for (int round = 0; round < COUNT_OF(dimensions) * CLOUD_KINDS; round++) {
        if (!begin_case(one_in(3) ? SEARCH_BY_PRODUCTS : SEARCH_BY_TREE))
            continue;
        const cloud_kind kind = (cloud_kind)(round % CLOUD_KINDS);
        problem points =
            random_cloud(random_count(MOST_TWIN_POINTS), dimensions[round / CLOUD_KINDS], kind);
        /* The twin squares a vector as it is, which the extreme ones do not allow. */
        const int metrics = kind == MANY_SCALES || kind == TINY ? 3 : 4;
        points.metric = one_in(2) ? SHOAL_METRIC_EUCLIDEAN : (shoal_metric)random_below(metrics);
        check_problem(&points, "kind", (int)kind);
    }
}

static void in_any_space(void) {
    for (int round = 0; round < 120; round++) {
        if (!begin_case(one_in(3) ? SEARCH_BY_PRODUCTS : SEARCH_BY_TREE))
            continue;
        problem points = random_problem(true);
        check_problem(&points, "round", round);
    }
}

/* Some entries of a matrix, of few values or of many, and stored one way or both. */
static void of_a_graph(void) {
    for (int round = 0; round < 80; round++) {
        if (!begin_case(SEARCH_AS_FITS))
            continue;
        const int64_t n = random_count(200), odds = one_in(3) ? 1 : 1 + random_below(n),
                      values = one_in(2) ? 6 : 1 << 20;
        double *matrix = temporary((size_t)(n * n), sizeof *matrix);
        float *stored = temporary((size_t)(n * n), sizeof *stored);
        int32_t *neighbors = temporary((size_t)(n * n), sizeof *neighbors), entries = 0;
        int64_t *offsets = temporary((size_t)n + 1, sizeof *offsets);
        for (int64_t k = 0; k < n * n; k++) {
            matrix[k] = one_in(odds) ? (double)random_below(values) / 4 : INFINITY;
            neighbors[entries] = (int32_t)(k % n);
            stored[entries] = (float)matrix[k];
            offsets[k / n + 1] = entries += isfinite(matrix[k]) || one_in(50);
        }
        const int64_t min_samples = 1 + random_below(4);
        const double alpha = one_in(2) ? 1 : random_uniform(0.5, 2);
        describe_case("round %d: %d points, min_samples %d", round, (int)n, (int)min_samples);
        const twin_hierarchy twin = join_by_brute_force(n, matrix, NULL, min_samples, alpha);
        shoal_hdbscan_options options = random_options(&twin);
        options.min_samples = min_samples;
        options.alpha = alpha;
        const shoal_array *labels = add_outputs(&options, n);
        shoal_hdbscan_info info = {.size = sizeof info};
        CHECK_OK(round % 2 ? shoal_hdbscan_graph(context, NULL, NULL,
                                                 upload(shoal_matrix(matrix, SHOAL_FLOAT64, n, n)),
                                                 &options, labels, NULL, &info)
                           : shoal_hdbscan_graph(
                                 context, upload(shoal_vector(offsets, SHOAL_INT64, n + 1)),
                                 upload(shoal_vector(neighbors, SHOAL_INT32, entries)),
                                 upload(shoal_vector(stored, SHOAL_FLOAT32, entries)), &options,
                                 labels, NULL, &info));
        check_selected(n, results_of(&options, labels, info),
                       select_by_brute_force(&twin, &options));
    }
}

/* ---- Beyond the twin's reach ---- */

static selected fit_on_host(const problem *given, shoal_hdbscan_options options) {
    CHECK_OK(shoal_context_set_device(context, host));
    context->hooks.forced_method = SEARCH_BY_TREE;
    const selected found = fit(given, options, NULL);
    CHECK_OK(shoal_context_set_device(context, device));
    return found;
}

/* Warps are full, and the products meet large parts. */
static void large_clouds(void) {
    static const struct {
        int64_t count, dimensions;
        cloud_kind kind;
        search_method method;
    } cases[] = {{70000, 2, BLOBS, SEARCH_BY_TREE},
                 {70000, 3, UNIFORM, SEARCH_BY_TREE},
                 {70000, 2, LATTICE, SEARCH_BY_TREE},
                 {40000, 5, SOME_COPIES, SEARCH_BY_TREE},
                 {70000, 3, OUTLIERS, SEARCH_BY_TREE},
                 {70000, 4, REPEATED_ROWS, SEARCH_BY_TREE},
                 {5000, 20, BLOBS, SEARCH_BY_PRODUCTS},
                 {5000, 3, UNIFORM, SEARCH_BY_PRODUCTS},
                 {4000, 9, REPEATED_ROWS, SEARCH_BY_PRODUCTS},
                 {6000, 70, BLOBS, SEARCH_AS_FITS}};
    for (int round = 0; round < COUNT_OF(cases); round++) {
        if (!begin_case(cases[round].method))
            continue;
        problem points =
            random_cloud(cases[round].count, cases[round].dimensions, cases[round].kind);
        points.dtype = SHOAL_FLOAT32;
        points.min_samples = round % 3 == 1 ? 1 : 10;
        describe_case("round %d", round);
        shoal_hierarchy *hierarchy = NULL;
        const selected found = fit(&points, plain_options(10), &hierarchy);
        check_selected(points.count, found, fit_on_host(&points, plain_options(10)));
        context->hooks.forced_method = SEARCH_AS_FITS;
        check_cuts(&points, hierarchy, 3);
        shoal_hierarchy_destroy(hierarchy);
    }
}

/* Pairs on a line, each a little further from the last, so that every level splits one off. */
static void a_deep_hierarchy(void) {
    enum { PAIRS = 100000 };
    const problem points = new_problem((int64_t)2 * PAIRS, 1, SHOAL_FLOAT64, 1, 1);
    for (int64_t i = 1; i < points.count; i++)
        points.values[i] = points.values[i - 1] + (i % 2 ? 1 : (double)(PAIRS + i));
    shoal_hierarchy *hierarchy = NULL;
    const selected found = fit(&points, plain_options(2), &hierarchy);
    CHECK(found.clusters == PAIRS);
    shoal_hdbscan_options coarser = plain_options(2);
    coarser.epsilon = 2 * PAIRS + 1; /* the gaps of the first half */
    const selected merged = select_again(hierarchy, points.count, coarser);
    for (int64_t i = 0; i < points.count; i++)
        CHECK(found.labels[i] == i / 2 && merged.labels[i] == SHOAL_MAX(i / 2 - PAIRS / 2, 0));
    shoal_hierarchy_destroy(hierarchy);
}

static void too_few_points_or_all_equal(void) {
    static const int64_t counts[] = {0, 1, 4, 5, 50000};
    for (int k = 0; k < 2 * COUNT_OF(counts); k++) {
        const problem points = new_problem(counts[k / 2], 2, SHOAL_FLOAT32, 1, 5);
        shoal_hdbscan_options options = plain_options(5);
        options.allow_single_cluster = k % 2;
        shoal_hierarchy *hierarchy = NULL;
        const selected found = fit(&points, options, &hierarchy);
        const bool has_cores = points.count >= 5, is_one = has_cores && k % 2;
        CHECK(found.clusters == is_one && table_of(hierarchy, points.count, 0).rows == has_cores);
        for (int64_t i = 0; i < points.count; i++)
            CHECK(found.labels[i] == is_one - 1 && found.probabilities[i] == is_one &&
                  found.outlier_scores[i] == !has_cores);
        shoal_hierarchy_destroy(hierarchy);
    }
}

static void bad_arguments_are_refused(void) {
    double values[] = {0, 1, 5, 6}, heights[] = {INFINITY, 1, 4, 1}, cores[] = {1, 1, 1, 1};
    int32_t links[] = {0, 0, 0, 2};
    const shoal_array *points = upload(shoal_vector(values, SHOAL_FLOAT64, 4)),
                      *labels = room_for(SHOAL_INT32, 4);
    shoal_hierarchy *made = NULL;
    shoal_hdbscan_options options;
#define REFUSES(field, value, words)                                                               \
    options = plain_options(2);                                                                    \
    options.field = value;                                                                         \
    CHECK_FAILS(shoal_hdbscan(context, points, &options, labels, &made, NULL), SHOAL_ERROR_VALUE,  \
                words);                                                                            \
    CHECK(!made)
    REFUSES(min_cluster_size, 1, "min_cluster_size is 1; it must be at least 2");
    REFUSES(min_samples, -1, "min_samples is -1");
    REFUSES(max_cluster_size, 0, "max_cluster_size is 0");
    REFUSES(epsilon, NAN, "epsilon is nan");
    REFUSES(probabilities, points, "probabilities");
    REFUSES(limits, room_for(SHOAL_FLOAT64, 1), "limits has room for 1 rows, but 2 are needed");
#undef REFUSES
    options = plain_options(2);
    values[2] = -1;
    CHECK_FAILS(shoal_hdbscan_graph(context, NULL, NULL,
                                    upload(shoal_matrix(values, SHOAL_FLOAT64, 2, 2)), &options,
                                    room_for(SHOAL_INT32, 2), NULL, NULL),
                SHOAL_ERROR_VALUE, "row 1 has a distance that is negative or NaN");
    CHECK_FAILS(shoal_hdbscan_graph(context, NULL, NULL, points, &options, labels, NULL, NULL),
                SHOAL_ERROR_VALUE, "square");

    static const struct {
        int32_t link;
        double height;
    } damage[] = {{3, 1}, {4, 1}, {-1, 1}, {2, 0.5}, {2, NAN}, {2, INFINITY}};
    for (int k = 0; k < COUNT_OF(damage); k++) {
        links[3] = damage[k].link;
        heights[3] = damage[k].height;
        CHECK_FAILS(shoal_hierarchy_import(context, upload(shoal_vector(links, SHOAL_INT32, 4)),
                                           upload(shoal_vector(heights, SHOAL_FLOAT64, 4)),
                                           upload(shoal_vector(cores, SHOAL_FLOAT64, 4)), &made),
                    SHOAL_ERROR_VALUE, "point 3");
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(hard_clouds),
                                 TEST(in_any_space),
                                 TEST(of_a_graph),
                                 TEST(large_clouds),
                                 TEST(a_deep_hierarchy),
                                 TEST(too_few_points_or_all_equal),
                                 TEST(bad_arguments_are_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
