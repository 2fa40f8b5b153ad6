/* Each method of the neighbour search on its own, against brute force: graphs and DBSCAN. */
#include <math.h>

#include "core/context.h"
#include "dbscan/dbscan_support.h"
#include "neighbors/methods.h"
#include "neighbors/nearest_twin.h"

typedef enum cloud_kind {
    BLOBS,
    SMALL_INTEGERS, /* many pairs are exactly at eps */
    FAR_FROM_ZERO,
    MIXED_SCALES,
    WITH_OUTLIERS,
    TINY,
    HUGE_VALUES,
    ONE_CROWD,
    CLOUD_KINDS
} cloud_kind;

static void move_point(const problem *given, int64_t i, cloud_kind kind, double scale) {
    const bool wide = given->dtype == SHOAL_FLOAT64,
               is_outlier = kind == WITH_OUTLIERS && i % 7 == 0;
    double *point = point_of(given, i);
    for (int64_t axis = 0; axis < given->dimensions; axis++) {
        point[axis] *= scale;
        if (kind == FAR_FROM_ZERO)
            point[axis] += (wide ? 1e12 : 1e4) * (axis == 0 && i % 2 ? -1 : 1);
        if (kind == MIXED_SCALES && axis % 3 == 0)
            point[axis] = axis ? point[axis] * 1e-9 : point[axis] + 1e5 * (double)(i % 5);
        if (is_outlier && axis == i % 2)
            point[axis] = (wide ? 1.7e308 : 3e38) * (i % 3 ? 1 : -0.9);
        point[axis] = wide ? point[axis] : (float)point[axis];
    }
}

static problem random_cloud(int64_t count, int64_t dimensions, cloud_kind kind) {
    const shoal_dtype dtype = random_below(2) ? SHOAL_FLOAT32 : SHOAL_FLOAT64;
    problem made = new_problem(count, dimensions, dtype, 0, 1 + random_below(8));
    const int64_t blobs = kind == ONE_CROWD ? 1 : 1 + count / 40;
    for (int64_t i = 0; i < count; i++) {
        const double *seed = point_of(&made, random_below(blobs)), width = random_uniform(0.5, 1.2);
        for (int64_t axis = 0; axis < dimensions; axis++)
            point_of(&made, i)[axis] =
                kind == SMALL_INTEGERS ? (i < blobs ? (double)random_below(4)
                                                    : seed[axis] + (random_below(dimensions) < 3))
                                       : (i < blobs ? random_uniform(-6, 6)
                                                    : seed[axis] + random_uniform(-width, width));
    }
    const double extreme = dtype == SHOAL_FLOAT64 ? 1e140 : 1e36;
    const double scale = kind == TINY ? 1 / extreme : kind == HUGE_VALUES ? extreme : 1;
    for (int64_t i = 0; i < count; i++)
        move_point(&made, i, kind, scale);
    shuffle_points(&made);
    made.eps = kind == SMALL_INTEGERS ? 2
                                      : scale * sqrt((double)dimensions) *
                                            (kind == ONE_CROWD ? 0.8 : random_uniform(0.4, 0.65));
    return made;
}

static double squared_distance_of(const double *a, const double *b, int64_t dimensions) {
    double sum = 0;
    for (int64_t axis = 0; axis < dimensions; axis++)
        sum += (a[axis] - b[axis]) * (a[axis] - b[axis]);
    return sum;
}

typedef struct entry {
    double squared;
    int32_t point;
} entry;

static int by_point(const void *a, const void *b) {
    return ((const entry *)a)->point - ((const entry *)b)->point;
}

static int by_nearness(const void *a, const void *b) {
    const double first = ((const entry *)a)->squared, second = ((const entry *)b)->squared;
    return first == second ? by_point(a, b) : first < second ? -1 : 1;
}

/* `own` is the query's index among the points, or -1. Its squared distance counts as below 0. */
static int64_t twin_row(const problem *points, const double *query, int64_t own, bool include_self,
                        int64_t cap, entry *row) {
    int64_t degree = 0;
    for (int32_t point = 0; point < points->count; point++) {
        const double squared =
            squared_distance_of(query, point_of(points, point), points->dimensions);
        if (squared <= points->eps * points->eps && (point != own || include_self))
            row[degree++] = (entry){point == own ? -1 : squared, point};
    }
    if (degree <= cap)
        return degree;
    qsort(row, (size_t)degree, sizeof *row, by_nearness);
    qsort(row, (size_t)cap, sizeof *row, by_point);
    return cap;
}

static void check_edge_lists(const shoal_array *offsets, const shoal_array *neighbors,
                             bool is_square) {
    const int64_t *starts = download(offsets)->data, rows = offsets->shape[0] - 1;
    const int32_t *entries = download(neighbors)->data;
    bool *paired = temporary(is_square ? (size_t)(rows * rows) : 0, 1);
    for (int once = 0; once <= is_square; once++) {
        shoal_buffer *buffer = NULL;
        CHECK_OK(shoal_graph_edges(context, offsets, neighbors, once, &buffer));
        const shoal_array *edges = download(shoal_buffer_array(buffer));
        const int64_t *sources = edges->data, *targets = sources + edges->shape[1];
        int64_t edge = 0;
        for (int64_t row = 0; !once && row < rows; row++)
            for (; edge < starts[row + 1]; edge++) {
                CHECK(sources[edge] == row && targets[edge] == entries[edge]);
                if (is_square && row != entries[edge])
                    paired[SHOAL_MIN(row, entries[edge]) * rows + SHOAL_MAX(row, entries[edge])] =
                        true;
            }
        for (int64_t pair = 0; once && pair < rows * rows; pair++)
            if (paired[pair]) {
                CHECK(edge < edges->shape[1] && sources[edge] * rows + targets[edge] == pair);
                edge++;
            }
        CHECK(edge == edges->shape[1]);
        shoal_buffer_destroy(buffer);
    }
}

/* `queries` may be NULL. */
static void check_graph(const problem *points, const problem *queries, int64_t cap,
                        bool include_self) {
    const problem *asking = queries ? queries : points;
    const shoal_array *given = upload(host_points(points));
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = points->eps;
    options.queries = queries ? upload(host_points(queries)) : NULL;
    options.max_neighbors = cap;
    options.include_self = include_self;
    const shoal_array *offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, asking->count + 1));
    const shoal_array *counted = poisoned(shoal_vector(NULL, SHOAL_INT32, asking->count));
    shoal_buffer *neighbors = NULL, *distances = NULL;
    shoal_radius_info info = {.size = sizeof info};
    CHECK_OK(shoal_radius_degrees(context, given, &options, counted, NULL));
    CHECK_OK(shoal_radius_graph(context, given, &options, offsets, &neighbors, &distances, &info));

    const int64_t *starts = download(offsets)->data;
    const int32_t *degrees = download(counted)->data,
                  *found = download(shoal_buffer_array(neighbors))->data;
    const double *lengths = download(shoal_buffer_array(distances))->data;
    entry *row = temporary((size_t)points->count, sizeof *row);
    CHECK(starts[0] == 0 && starts[asking->count] == info.n_edges);
    for (int64_t i = 0; i < asking->count; i++) {
        const int64_t degree =
            twin_row(points, point_of(asking, i), queries ? -1 : i, include_self, cap, row);
        CHECK(starts[i + 1] - starts[i] == degree && degrees[i] == degree);
        for (int64_t k = 0; k < degree; k++)
            CHECK(found[starts[i] + k] == row[k].point &&
                  is_least_eps(SHOAL_METRIC_EUCLIDEAN, fmax(row[k].squared, 0),
                               lengths[starts[i] + k]));
    }
    check_edge_lists(offsets, shoal_buffer_array(neighbors), !queries);
    if (!queries && cap == INT64_MAX) {
        const clustering from_graph = new_clustering(points->count);
        const shoal_array labels = shoal_vector(from_graph.labels, SHOAL_INT32, points->count);
        const shoal_dbscan_options settings = options_of(points);
        CHECK_OK(shoal_dbscan_graph(context, offsets, shoal_buffer_array(neighbors), &settings,
                                    &labels, NULL));
        CHECK(memcmp(labels.data, solve(points).labels, sizeof(int32_t) * (size_t)points->count) ==
              0);
    }
    shoal_buffer_destroy(neighbors);
    shoal_buffer_destroy(distances);
}

/* Under ThreadSanitizer, rotating 1,024 axes takes minutes. Narrower rows take the same loops. */
#ifdef __SANITIZE_THREAD__
enum { WIDEST = 160 };
#else
enum { WIDEST = 1024 };
#endif

static void random_clouds(search_method method) {
    static const int64_t dimensions[] = {1,  2,  3,  4,  5,  7,   8,   13,
                                         16, 17, 31, 64, 65, 130, 255, WIDEST};
    static const int64_t caps[] = {INT64_MAX, INT64_MAX, 1, 4, 40};
    context->hooks.forced_method = method;
    for (int round = 0; round < COUNT_OF(dimensions) * CLOUD_KINDS; round++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const int64_t axes = dimensions[round / CLOUD_KINDS];
        const int64_t most = axes > 100 ? 200 : round % 5 ? 600 : 1500, count = random_count(most);
        const cloud_kind kind = (cloud_kind)(round % CLOUD_KINDS);
        describe_case("%d points in %d dimensions, of kind %d", (int)count, (int)axes, (int)kind);
        CHECK_OK(shoal_context_set_threads(context, 1 + round % 3));
        problem points = random_cloud(count, axes, kind), queries = points;
        points.min_cluster_size = 1 + random_below(3);
        check_against_twin(&points);
        check_graph(&points, NULL, PICK(caps), random_below(2));
        queries.count = random_below(count / 2 + 1);
        queries.dtype = SHOAL_FLOAT64;
        points.values += queries.count / 2 * axes; /* half of the queries are points too */
        points.count -= queries.count / 2;
        check_graph(&points, &queries, PICK(caps), false);
    }
}

static void by_the_tree(void) {
    random_clouds(SEARCH_BY_TREE);
}

static void by_products(void) {
    random_clouds(SEARCH_BY_PRODUCTS);
}

static void by_a_prefix(void) {
    random_clouds(SEARCH_BY_PREFIX);
}

/* Each pair is a last bit nearer than eps or further, which no filter can tell. */
static void pairs_at_the_edge(void) {
    for (int round = 0; round < 24; round++) {
        release_temporaries();
        const int64_t axes = 4 + round / 2 * (round / 2 * 3);
        problem given = new_problem(200, axes, SHOAL_FLOAT64, 3, 2);
        for (int64_t i = 0; i < given.count; i += 2) {
            double *a = point_of(&given, i), *b = point_of(&given, i + 1);
            for (int64_t axis = 0; axis < axes; axis++) {
                a[axis] = random_uniform(-5, 5);
                b[axis] = a[axis] + random_uniform(-1, 1);
            }
            const double stretch = given.eps / sqrt(squared_distance_of(a, b, axes));
            for (int64_t axis = 0; axis < axes; axis++)
                b[axis] = a[axis] + (b[axis] - a[axis]) * stretch;
        }
        context->hooks.forced_method = round % 2 ? SEARCH_BY_TREE : SEARCH_BY_PRODUCTS;
        check_graph(&given, NULL, INT64_MAX, false);
    }
}

/* The points lie in a tilted space of few axes, so a prefix sees all of each pair's distance. */
static void the_prefix_keeps_pairs_at_the_edge(void) {
    enum { AXES = 140, SPANNED = 3 };
    const problem given = new_problem(600, AXES, SHOAL_FLOAT64, 3, 2);
    const problem ways = new_problem(SPANNED, AXES, SHOAL_FLOAT64, 1, 1);
    fill_uniform(&ways, 1);
    for (int64_t i = 0; i < given.count; i++) {
        double *own = point_of(&given, i);
        for (int k = 0; k < SPANNED; k++) {
            const double length = random_uniform(-2, 2);
            for (int axis = 0; axis < AXES; axis++)
                own[axis] += length * point_of(&ways, k)[axis];
        }
        const double *before = own - i % 2 * AXES;
        const double stretch = i % 2 ? given.eps / sqrt(squared_distance_of(before, own, AXES)) : 1;
        for (int axis = 0; axis < AXES; axis++)
            own[axis] = before[axis] + (own[axis] - before[axis]) * stretch;
    }
    context->hooks.forced_method = SEARCH_BY_PREFIX;
    check_graph(&given, NULL, INT64_MAX, false);
}

/* Copies of one group, so far apart that folded axes lay them on top of each other. */
static void far_groups_stay_apart(void) {
    enum { GROUP = 50, COPIES = 40 };
    for (int64_t axes = 1; axes <= 5; axes += 2) {
        const problem given = new_problem(GROUP * COPIES, axes, SHOAL_FLOAT64, 1, 3);
        fill_uniform(&given, 3);
        for (int64_t i = GROUP; i < given.count; i++) {
            memcpy(point_of(&given, i), point_of(&given, i % GROUP), sizeof(double) * (size_t)axes);
            point_of(&given, i)[i / GROUP % axes] +=
                ldexp(i / GROUP % 2 ? 1 : -1, 15 + (int)(i / GROUP));
        }
        context->hooks.forced_method = SEARCH_BY_TREE;
        check_graph(&given, NULL, INT64_MAX, false);
    }
}

/* More pairs than the products list, and than one batch of rows holds. */
static void a_crowd_with_a_cap(void) {
    for (search_method method = SEARCH_BY_TREE; method <= SEARCH_BY_PRODUCTS;
         method += SEARCH_BY_PRODUCTS - SEARCH_BY_TREE) {
        problem given = random_cloud(1300, 5, ONE_CROWD);
        given.eps = 100;
        for (int64_t i = 1; i < 1100; i++) /* copies, among which no radius can choose */
            memcpy(point_of(&given, i), point_of(&given, 0),
                   sizeof(double) * (size_t)given.dimensions);
        context->hooks.forced_method = method;
        check_graph(&given, NULL, 3, true);
    }
}

/* A tree of three levels, against the other method. */
static void the_methods_agree_on_many_points(void) {
    problem given = random_cloud(40000, 6, BLOBS);
    given.min_samples = 12;
    context->hooks.forced_method = SEARCH_BY_TREE;
    const clustering by_tree = solve(&given);
    context->hooks.forced_method = SEARCH_BY_PRODUCTS;
    CHECK(by_tree.clusters > 10);
    check_same(&given, solve(&given), by_tree);
    context->hooks.forced_method = SEARCH_BY_BOTH;
    check_same(&given, solve(&given), by_tree);
}

static void a_graph_that_cannot_fit_is_refused(void) {
    const problem given = new_problem(3000, 4, SHOAL_FLOAT32, 1, 1);
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = 1;
    shoal_buffer *neighbors = NULL;
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, 20 << 20));
    CHECK_FAILS(shoal_radius_graph(context, upload(host_points(&given)), &options,
                                   device_array(shoal_vector(NULL, SHOAL_INT64, 3001)), &neighbors,
                                   NULL, NULL),
                SHOAL_ERROR_MEMORY, "the graph has 8997000 edges");
    CHECK(neighbors == NULL);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(by_the_tree),
                                 TEST(by_products),
                                 TEST(by_a_prefix),
                                 TEST(the_prefix_keeps_pairs_at_the_edge),
                                 TEST(pairs_at_the_edge),
                                 TEST(far_groups_stay_apart),
                                 TEST(a_crowd_with_a_cap),
                                 TEST(the_methods_agree_on_many_points),
                                 TEST(a_graph_that_cannot_fit_is_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
