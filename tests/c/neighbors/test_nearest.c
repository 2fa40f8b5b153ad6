/* Nearest neighbours by each method against brute force, and indexes against the plain calls. */
#include <pthread.h>

#include "core/context.h"
#include "neighbors/methods.h"
#include "neighbors/nearest_twin.h"
#include "space/clouds.h"
#include "space/distance.h"

static int64_t random_k(void) {
    static const int64_t lengths[] = {1,  1,  2,  3,  5,  8,  10, 15, 16,
                                      17, 31, 32, 33, 63, 64, 65, 130};
    return PICK(lengths);
}

/* ---- Searches ---- */

static const shoal_space *space_with(const problem *points, const problem *queries) {
    shoal_space *space = space_of(points);
    if (points->groups && queries)
        space->query_groups = space_of(queries)->groups;
    return space;
}

static shoal_knn_options knn_options(const problem *points, const problem *queries, int64_t k,
                                     bool include_self) {
    shoal_knn_options options;
    shoal_knn_options_init(&options, sizeof options);
    options.k = k;
    options.queries = queries ? upload(host_points(queries)) : NULL;
    options.space = space_with(points, queries);
    options.include_self = include_self;
    return options;
}

/* Of the index, unless that is NULL. */
static nearest_rows find_nearest(const problem *points, const shoal_index *index,
                                 const shoal_knn_options *options) {
    const int64_t rows = options->queries ? options->queries->shape[0] : points->count;
    const shoal_array *indices = poisoned(shoal_matrix(NULL, SHOAL_INT32, rows, options->k)),
                      *distances = poisoned(shoal_matrix(NULL, SHOAL_FLOAT64, rows, options->k));
    shoal_knn_info info = {.size = sizeof info};
    CHECK_OK(index ? shoal_index_knn(context, index, options, indices, distances, &info)
                   : shoal_knn(context, upload(host_points(points)), options, indices, distances,
                               &info));
    CHECK(info.device.type == device.type);
    return (nearest_rows){download(indices)->data, download(distances)->data, options->k};
}

static void describe_search(const problem *points, const problem *queries, int64_t k,
                            const char *kind, int number) {
    describe_case("%s %d: %d points of %d float%d, %d queries of float%d, k %d, metric %d, "
                  "method %d%s%s%s",
                  kind, number, (int)points->count, (int)points->dimensions,
                  points->dtype == SHOAL_FLOAT32 ? 32 : 64, queries ? (int)queries->count : -1,
                  (queries ? queries : points)->dtype == SHOAL_FLOAT32 ? 32 : 64, (int)k,
                  (int)points->metric, context->hooks.forced_method, points->box ? ", box" : "",
                  points->groups ? ", groups" : "", points->on_nan ? ", holes" : "");
}

/* `queries` may be NULL. `kind` and `number` name the case. */
static void check_search(const problem *points, const problem *queries, int64_t k, const char *kind,
                         int number) {
    const bool include_self = one_in(2);
    describe_search(points, queries, k, kind, number);
    const shoal_knn_options options = knn_options(points, queries, k, include_self);
    check_nearest_rows(points, queries, include_self, find_nearest(points, NULL, &options));
}

/* Whether to run the next case, for which it frees the last one's memory. */
static bool begin_case(search_method method) {
    release_temporaries();
    context->hooks.forced_method = method;
    CHECK_OK(shoal_context_set_threads(context, 1 + (int)random_below(3)));
    return case_is_due();
}

static search_method either_method(void) {
    return one_in(3) ? SEARCH_BY_PRODUCTS : SEARCH_BY_TREE;
}

static void hard_clouds(search_method method) {
    static const int64_t dimensions[] = {1, 2, 3, 4, 5, 8, 13, 16, 17, 33, 64, 130};
    for (int round = 0; round < COUNT_OF(dimensions) * CLOUD_KINDS; round++) {
        if (!begin_case(method))
            continue;
        const int64_t axes = dimensions[round / CLOUD_KINDS];
        const cloud_kind kind = (cloud_kind)(round % CLOUD_KINDS);
        problem points = random_cloud(random_count(axes > 20 ? 250 : 1300), axes, kind);
        /* The twin squares a vector as it is, which the extreme ones do not allow. */
        const int metrics = kind == MANY_SCALES || kind == TINY ? 3 : 4;
        points.metric = one_in(2) ? SHOAL_METRIC_EUCLIDEAN : (shoal_metric)random_below(metrics);
        check_search(&points, NULL, random_k(), "kind", (int)kind);
        const problem queries = split_off_queries(&points, random_below(points.count / 2 + 1));
        check_search(&points, &queries, random_k(), "kind", (int)kind);
    }
}

static void by_the_tree(void) {
    hard_clouds(SEARCH_BY_TREE);
}

static void by_products(void) {
    hard_clouds(SEARCH_BY_PRODUCTS);
}

static void in_any_space(void) {
    for (int round = 0; round < 200; round++) {
        if (!begin_case(either_method()))
            continue;
        problem points = random_problem(true);
        const problem queries = split_off_queries(&points, round % 2 ? points.count / 3 : 0);
        check_search(&points, round % 2 ? &queries : NULL, random_k(), "round", round);
    }
}

static void long_rows(void) {
    static const int64_t lengths[] = {127, 256, 257, 600, 1024, 1700};
    for (int round = 0; round < 3 * COUNT_OF(lengths); round++) {
        if (!begin_case(round % 3 ? SEARCH_BY_TREE : SEARCH_BY_PRODUCTS))
            continue;
        const cloud_kind kind = (cloud_kind)(round % CLOUD_KINDS);
        problem points = random_cloud(1500, round % 3 ? 1 + round % 3 : 20, kind);
        const problem queries = split_off_queries(&points, 100);
        check_search(&points, round % 4 ? &queries : NULL, lengths[round / 3], "kind", (int)kind);
    }
}

/* From so far that float32 sees all points at one distance, and at last float64 does too. */
static void far_queries(void) {
    static const double shifts[] = {1e2, 1e5, 1e9, 1e18, 1e30, 1e120};
    for (int round = 0; round < 4 * COUNT_OF(shifts); round++) {
        if (!begin_case(round % 4 ? SEARCH_BY_TREE : SEARCH_BY_PRODUCTS))
            continue;
        problem points = random_cloud(1500, round % 4 ? round % 4 + 1 : 24, BLOBS);
        problem queries = random_cloud(70, points.dimensions, UNIFORM);
        points.metric = queries.metric = (shoal_metric)(round % 3);
        const double shift = shifts[round / 4];
        queries.dtype = shift > 1e38 ? SHOAL_FLOAT64 : queries.dtype;
        for (int64_t i = 0; i < queries.count; i++)
            point_of(&queries, i)[i % queries.dimensions] += i % 3 ? shift : -shift;
        check_search(&points, &queries, random_k(), "round", round);
    }
}

static void many_queries_of_few_points(void) {
    for (int round = 0; round < 6; round++) {
        if (!begin_case(round < 4 ? SEARCH_BY_TREE : SEARCH_BY_PRODUCTS))
            continue;
        problem points = random_cloud(9000 + random_count(2000), 2 + round * round, round % 3);
        if (round % 2)
            add_groups(&points, 3, 1);
        const problem queries = split_off_queries(&points, 9000);
        check_search(&points, &queries, 1 + random_below(20), "round", round);
    }
}

/* A tree of three levels above its leaves. */
static void large_clouds(void) {
    static const cloud_kind kinds[] = {BLOBS, LATTICE, SOME_COPIES, OUTLIERS, MANY_SCALES};
    for (int round = 0; round < COUNT_OF(kinds); round++) {
        if (!begin_case(SEARCH_AS_FITS))
            continue;
        problem points = random_cloud(40000, 2 + round % 3, kinds[round]);
        const problem queries = split_off_queries(&points, round % 2 ? 3 : 5000);
        check_search(&points, NULL, 3 + 4 * round, "kind", (int)kinds[round]);
        check_search(&points, &queries, 16, "kind", (int)kinds[round]);
    }
}

static void nothing_to_search(void) {
    const problem none = new_problem(0, 3, SHOAL_FLOAT32, 1, 1), some = random_cloud(5, 3, UNIFORM);
    check_search(&none, NULL, 4, "no points", 0);
    check_search(&none, &some, 4, "no points", 1);
    check_search(&some, &none, 4, "no queries", 0);
}

/* ---- Distances ---- */

static int32_t count_within(const problem *points, const problem *query, double radius) {
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = radius;
    options.queries = upload(host_points(query));
    options.space = space_with(points, query);
    const shoal_array *degree = poisoned(shoal_vector(NULL, SHOAL_INT32, 1));
    CHECK_OK(shoal_radius_degrees(context, upload(host_points(points)), &options, degree, NULL));
    return *(const int32_t *)download(degree)->data;
}

/* Through the library alone: as the radius a distance reaches its point, and the next lower not. */
static void a_distance_serves_as_eps(void) {
    for (int round = 0; round < 120; round++) {
        if (!begin_case(either_method()))
            continue;
        problem points = random_problem(false);
        const problem query = split_off_queries(&points, 1);
        const int64_t k = 1 + random_below(points.count + 1);
        describe_search(&points, &query, k, "round", round);
        const shoal_knn_options options = knn_options(&points, &query, k, false);
        const double distance = find_nearest(&points, NULL, &options).distances[k - 1];
        if (distance > MIN_EPS && distance <= MAX_EPS)
            CHECK(count_within(&points, &query, distance) >= k &&
                  count_within(&points, &query, nextafter(distance, 0)) < k);
    }
}

static void check_bounds_rise_around(shoal_metric metric, double eps) {
    enum { STEPS = 16 };
    for (int step = 0; step < STEPS / 2; step++)
        eps = nextafter(eps, 0);
    for (int step = 0; step < STEPS; step++) {
        const double next = nextafter(eps, INFINITY);
        if (bound_of(metric, next) < bound_of(metric, eps))
            describe_case("metric %d, eps %a", (int)metric, eps);
        CHECK(bound_of(metric, next) >= bound_of(metric, eps));
        eps = next;
    }
}

static void the_bound_of_a_great_circle_never_falls(void) {
    for (shoal_metric metric = SHOAL_METRIC_GEO; metric <= SHOAL_METRIC_HAVERSINE; metric++) {
        const double half_turn = HALF_TURN * sphere_radius(metric);
        for (int part = 1; part <= 256; part++) /* where a series might hand over to another */
            check_bounds_rise_around(metric, half_turn * part / 256);
        for (int round = 0; round < 20000; round++)
            if (case_is_due())
                check_bounds_rise_around(metric,
                                         half_turn * (round % 4 ? random_uniform(0, 1.01)
                                                                : pow(10, random_uniform(-20, 0))));
    }
}

/* ---- Radius graphs ---- */

typedef struct graph_rows {
    const shoal_array *offsets, *neighbors, *distances, *degrees; /* on the host */
} graph_rows;

static shoal_radius_options radius_options(const shoal_knn_options *search, double radius,
                                           int64_t cap) {
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = radius;
    options.queries = search->queries;
    options.max_neighbors = cap;
    options.include_self = search->include_self;
    options.space = search->space;
    return options;
}

/* Of the index, unless that is NULL. */
static graph_rows find_graph(const problem *points, const shoal_index *index,
                             const shoal_radius_options *options) {
    const int64_t rows = options->queries ? options->queries->shape[0] : points->count;
    const shoal_array *given = upload(host_points(points)),
                      *offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, rows + 1)),
                      *degrees = poisoned(shoal_vector(NULL, SHOAL_INT32, rows));
    shoal_buffer *made[2];
    CHECK_OK(
        index ? shoal_index_radius_graph(context, index, options, offsets, &made[0], &made[1], NULL)
              : shoal_radius_graph(context, given, options, offsets, &made[0], &made[1], NULL));
    CHECK_OK(index ? shoal_index_radius_degrees(context, index, options, degrees, NULL)
                   : shoal_radius_degrees(context, given, options, degrees, NULL));
    const graph_rows found = {download(offsets), download(shoal_buffer_array(made[0])),
                              download(shoal_buffer_array(made[1])), download(degrees)};
    shoal_buffer_destroy(made[0]);
    shoal_buffer_destroy(made[1]);
    return found;
}

static void check_row_holds(graph_rows graph, int64_t row, nearest_rows nearest) {
    const int64_t *offsets = graph.offsets->data, first = offsets[row];
    const int32_t *neighbors = graph.neighbors->data, *wanted = nearest.indices + row * nearest.k;
    int64_t length = 0;
    for (; length < nearest.k && wanted[length] >= 0; length++) {
        int64_t entry = first;
        while (entry < offsets[row + 1] && neighbors[entry] < wanted[length])
            entry++;
        CHECK(entry < offsets[row + 1] && neighbors[entry] == wanted[length]);
        CHECK(((const double *)graph.distances->data)[entry] ==
              nearest.distances[row * nearest.k + length]);
    }
    CHECK(offsets[row + 1] - first == length &&
          ((const int32_t *)graph.degrees->data)[row] == length);
}

static void an_infinite_capped_radius_gives_the_nearest(void) {
    for (int round = 0; round < 60; round++) {
        if (!begin_case(either_method()))
            continue;
        problem points = random_problem(false);
        const problem split = split_off_queries(&points, round % 2 ? points.count / 3 : 0),
                      *queries = round % 2 ? &split : NULL;
        const shoal_knn_options search = knn_options(&points, queries, random_k(), one_in(2));
        describe_search(&points, queries, search.k, "round", round);
        const shoal_radius_options options = radius_options(&search, INFINITY, search.k);
        const nearest_rows nearest = find_nearest(&points, NULL, &search);
        const graph_rows graph = find_graph(&points, NULL, &options);
        for (int64_t row = 0; row < graph.degrees->shape[0]; row++)
            check_row_holds(graph, row, nearest);
    }
}

/* ---- Indexes ---- */

static bool are_equal(const shoal_array *a, const shoal_array *b) {
    return a->dtype == b->dtype && a->shape[0] == b->shape[0] &&
           memcmp(a->data, b->data, (size_t)(a->shape[0] * a->strides[0])) == 0;
}

static bool are_same_rows(nearest_rows a, nearest_rows b, int64_t rows) {
    for (int64_t entry = 0; entry < rows * a.k; entry++)
        if (a.indices[entry] != b.indices[entry] || a.distances[entry] != b.distances[entry])
            return false;
    return true;
}

/* It outlives its context, and what it was made from is overwritten. */
static shoal_index *new_index(const problem *points) {
    shoal_context *maker = shoal_context_create();
    CHECK(shoal_context_set_device(maker, device) == SHOAL_OK);
    maker->hooks.forced_method = context->hooks.forced_method;
    const shoal_array *given = upload(host_points(points));
    const shoal_space *space = space_of(points);
    shoal_index *index = NULL;
    CHECK(shoal_index_create(maker, given, space, &index) == SHOAL_OK);
    shoal_context_destroy(maker);
    CHECK_OK(shoal_copy(context, poisoned(*given), given));
    if (points->groups)
        CHECK_OK(shoal_copy(context, poisoned(*space->groups), space->groups));
    return index;
}

static void check_description(const problem *points, const shoal_index *index) {
    shoal_index_info info = {.size = sizeof info};
    CHECK(shoal_index_describe(index, &info) == SHOAL_OK);
    const shoal_array given = host_points(points),
                      groups = shoal_vector(points->groups, SHOAL_INT64, points->count);
    CHECK(info.points->device.type == device.type && are_equal(download(info.points), &given));
    CHECK(points->groups ? info.groups && are_equal(download(info.groups), &groups) : !info.groups);
    CHECK(info.bytes >= (size_t)(given.shape[0] * given.strides[0]));
}

/* All that an index reads of a call's space. */
static const shoal_space *only_query_groups(const shoal_space *whole) {
    if (!whole || !whole->query_groups)
        return NULL;
    shoal_space *space = temporary(1, sizeof *space);
    *space = (shoal_space){.size = sizeof *space, .query_groups = whole->query_groups};
    return space;
}

static void check_index_graph(const problem *points, const shoal_index *index,
                              const shoal_knn_options *search) {
    shoal_radius_options options =
        radius_options(search, points->eps, one_in(2) ? INT64_MAX : search->k);
    const graph_rows expected = find_graph(points, NULL, &options);
    options.space = only_query_groups(options.space);
    const graph_rows found = find_graph(points, index, &options);
    CHECK(are_equal(found.offsets, expected.offsets) && are_equal(found.degrees, expected.degrees));
    CHECK(are_equal(found.neighbors, expected.neighbors));
    CHECK(are_equal(found.distances, expected.distances));
}

static void check_index_prediction(const problem *points, const shoal_index *index,
                                   const shoal_knn_options *search) {
    const clustering known = solve(points);
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, search->queries->shape[0]),
                      *labels = upload(shoal_vector(known.labels, SHOAL_INT32, points->count)),
                      *core = upload(shoal_vector(known.core, SHOAL_BOOL, points->count)),
                      *expected = poisoned(like), *found = poisoned(like);
    shoal_predict_options options;
    shoal_predict_options_init(&options, sizeof options);
    options.eps = points->eps;
    options.space = search->space;
    CHECK_OK(shoal_predict(context, upload(host_points(points)), labels, core, search->queries,
                           &options, expected));
    options.space = only_query_groups(options.space);
    CHECK_OK(shoal_index_predict(context, index, labels, core, search->queries, &options, found));
    CHECK(are_equal(download(found), download(expected)));
}

static void check_index(const problem *points, const shoal_index *index, const problem *queries,
                        int round) {
    shoal_knn_options search = knn_options(points, queries, random_k(), one_in(2));
    describe_search(points, queries, search.k, "round", round);
    if (!points->on_nan)
        check_index_graph(points, index, &search);
    if (queries)
        check_index_prediction(points, index, &search);
    const nearest_rows expected = find_nearest(points, NULL, &search);
    search.space = only_query_groups(search.space);
    CHECK(are_same_rows(find_nearest(points, index, &search), expected,
                        (queries ? queries : points)->count));
}

static void an_index_answers_as_its_points_do(void) {
    for (int round = 0; round < 120; round++) {
        if (!begin_case(either_method()))
            continue;
        problem points = round % 4 ? random_problem(true)
                                   : random_cloud(random_count(500), 1 + random_below(40),
                                                  (cloud_kind)(round / 4 % CLOUD_KINDS));
        const problem queries = split_off_queries(&points, points.count / 3);
        describe_search(&points, &queries, 0, "round", round);
        shoal_index *index = new_index(&points);
        check_description(&points, index);
        check_index(&points, index, &queries, round);
        check_index(&points, index, NULL, round);
        shoal_index_destroy(index);
    }
}

typedef struct searcher {
    const shoal_index *index;
    shoal_knn_options options;
    shoal_array indices, distances; /* on the host */
    nearest_rows expected;
    bool is_right;
} searcher;

static void *search_repeatedly(void *opaque) {
    searcher *self = opaque;
    shoal_context *own = shoal_context_create(); /* on auto, which an index overrides */
    const nearest_rows found = {self->indices.data, self->distances.data, self->options.k};
    self->is_right = true;
    for (int round = 0; round < 10; round++)
        self->is_right &= shoal_index_knn(own, self->index, &self->options, &self->indices,
                                          &self->distances, NULL) == SHOAL_OK &&
                          are_same_rows(found, self->expected, self->indices.shape[0]);
    shoal_context_destroy(own);
    return NULL;
}

static void threads_share_an_index(void) {
    enum { THREADS = 4, QUERIES = 300 };
    const problem points = random_cloud(5000, 3, BLOBS);
    shoal_index *index = new_index(&points);
    searcher searchers[THREADS];
    for (int t = 0; t < THREADS; t++) {
        const problem queries = random_cloud(QUERIES, 3, UNIFORM);
        const int64_t k = 1 + 7 * t;
        searcher *made = &searchers[t];
        *made = (searcher){
            .index = index,
            .options = knn_options(&points, &queries, k, false),
            .indices = *download(poisoned(shoal_matrix(NULL, SHOAL_INT32, QUERIES, k))),
            .distances = *download(poisoned(shoal_matrix(NULL, SHOAL_FLOAT64, QUERIES, k)))};
        made->expected = find_nearest(&points, NULL, &made->options);
    }
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_create(&threads[t], NULL, search_repeatedly, &searchers[t]) == 0);
    for (int t = 0; t < THREADS; t++)
        CHECK(pthread_join(threads[t], NULL) == 0 && searchers[t].is_right);
    shoal_index_destroy(index);
}

/* ---- Refusals ---- */

static void bad_arguments_are_refused(void) {
    problem given = random_cloud(20, 2, UNIFORM), other = random_cloud(20, 3, UNIFORM);
    const shoal_array *points = upload(host_points(&given)),
                      *indices = poisoned(shoal_matrix(NULL, SHOAL_INT32, 20, 4)),
                      *distances = poisoned(shoal_matrix(NULL, SHOAL_FLOAT64, 20, 4));
    shoal_knn_options options = knn_options(&given, NULL, 0, false);
    CHECK_FAILS(shoal_knn(context, points, &options, indices, NULL, NULL), SHOAL_ERROR_VALUE,
                "k is 0");
    options.k = 5;
    CHECK_FAILS(shoal_knn(context, points, &options, indices, NULL, NULL), SHOAL_ERROR_VALUE,
                "indices");
    options.k = 4;
    CHECK_FAILS(shoal_knn(context, points, &options, distances, NULL, NULL), SHOAL_ERROR_TYPE,
                "indices");
    CHECK_FAILS(shoal_knn(context, points, &options, indices, indices, NULL), SHOAL_ERROR_TYPE,
                "distances");

    shoal_index *index = new_index(&given);
    options = knn_options(&other, &other, 4, false);
    CHECK_FAILS(shoal_index_knn(context, index, &options, indices, distances, NULL),
                SHOAL_ERROR_VALUE, "queries has 3 columns");
    point_of(&given, 7)[1] = NAN;
    options = knn_options(&given, &given, 4, false);
    CHECK_FAILS(shoal_index_knn(context, index, &options, indices, distances, NULL),
                SHOAL_ERROR_VALUE, "queries has NaN or infinity in row 7");
    const shoal_radius_options uncapped =
        radius_options(&(shoal_knn_options){0}, INFINITY, INT64_MAX);
    CHECK_FAILS(shoal_index_radius_degrees(context, index, &uncapped,
                                           poisoned(shoal_vector(NULL, SHOAL_INT32, 20)), NULL),
                SHOAL_ERROR_VALUE, "radius is inf");
    shoal_index_destroy(index);
    CHECK_FAILS(shoal_index_create(context, options.queries, NULL, &index), SHOAL_ERROR_VALUE,
                "points has NaN or infinity in row 7");
    CHECK(index == NULL);
    shoal_index_destroy(NULL);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(by_the_tree),
                                 TEST(by_products),
                                 TEST(in_any_space),
                                 TEST(long_rows),
                                 TEST(far_queries),
                                 TEST(many_queries_of_few_points),
                                 TEST(large_clouds),
                                 TEST(nothing_to_search),
                                 TEST(a_distance_serves_as_eps),
                                 TEST(the_bound_of_a_great_circle_never_falls),
                                 TEST(an_infinite_capped_radius_gives_the_nearest),
                                 TEST(an_index_answers_as_its_points_do),
                                 TEST(threads_share_an_index),
                                 TEST(bad_arguments_are_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
