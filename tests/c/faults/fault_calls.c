/* The table of fault_support.h: each computing call, with the options that change its path. */
#include <math.h>

#include "core/context.h"
#include "faults/fault_support.h"
#include "neighbors/methods.h"

#define CONTEXT pointer(context, REQUIRED)
#define GIVEN(value, need) struct_input(&(value), sizeof(value), sizeof(value), need)
#define INFO(type, need) struct_output(sizeof(type), sizeof(type), sizeof(type), need)
#define GIVEN_SPACE(value, need)                                                                   \
    struct_input(&(value), sizeof(value), offsetof(shoal_space, mask), need)
#define OPTIONS(call, name)                                                                        \
    shoal_##call##_options name;                                                                   \
    memset(&(name), 0, sizeof(name));                                                              \
    shoal_##call##_options_init(&(name), sizeof(name))

/* The variants of the calls on points, and of those on cells. */
enum { BOX = 1, WEIGHTS = 2, GROUPS = 4, HOLES = 8, COSINE = 16, TREE = 32, PRODUCTS = 64 };
enum { CROWDS = 128, QUERIES = 256, NEAREST = 512, DEGREES = 1024, INDEXED = 2048, KEPT = 4096 };
enum { IN_BULK = 8192, PREFIX = 16384, TIMES = 32768, WISHES = 65536 };
enum { SWEEP, CONDENSED, SELECT, CUT, LINKAGE, EXPORT }; /* of a hierarchy */
enum { SORTED, ONE_MODULE, UNSORTED, TIMED, CROWDED, IN_EVENT_LOOP };
enum { DOWN_COLUMNS, ALONG_ROWS, FLAT }; /* of a scan */
enum {
    WIDE = 5,
    DEGREE = 3,
    MODULES = 30,
    SIDE = 1000,
    LONG_TRACKS = 3,
    UNLISTED = 4,
    K = 3,
    INDEXES = 8
};

static int64_t n;
static double side;
static struct {
    shoal_array plane, holed, crowds, wide, weights, groups, labels, core, mask;
    shoal_array offsets, neighbors, edges, chain, scores, order, keys, values;
    shoal_array lengths, links, heights;
    shoal_array module, channel0, channel1, scattered, activation, time, modules, shift;
} the;
static struct {
    int variant;
    shoal_index *index;
} indexes[INDEXES]; /* of those samples, each built when it is first needed */
static shoal_hierarchy *hierarchy;

static shoal_array new_array(shoal_dtype dtype, int64_t rows, int64_t columns) {
    void *data = temporary((size_t)(rows * columns), sizeof(double));
    return columns == 1 ? shoal_vector(data, dtype, rows)
                        : shoal_matrix(data, dtype, rows, columns);
}

/* An array whose k-th element, row by row, is `value`. */
#define FILL(name, type, dtype, rows, columns, value)                                              \
    the.name = new_array(dtype, rows, columns);                                                    \
    for (int64_t k = 0; k < (int64_t)(rows) * (columns); k++)                                      \
    ((type *)the.name.data)[k] = (type)(value)

/* A few copies make ties among the nearest, which have a search of their own. */
static void repeat_some_rows(shoal_array points) {
    for (int64_t row = 1; row < n; row += 1000)
        memcpy((char *)points.data + row * points.strides[0],
               (char *)points.data + (row - 1) * points.strides[0], (size_t)points.strides[0]);
}

void prepare_samples(int64_t count) {
    n = count;
    side = sqrt((double)n);
    for (int k = 0; k < INDEXES; k++) {
        shoal_index_destroy(indexes[k].index);
        indexes[k].index = NULL;
    }
    shoal_hierarchy_destroy(hierarchy);
    hierarchy = NULL;
    reserve_argument_memory((size_t)n * 256 + (1 << 20));
    FILL(plane, float, SHOAL_FLOAT32, n, 2, random_uniform(0, side));
    FILL(holed, double, SHOAL_FLOAT64, n, 3,
         k % 50 == 7 ? NAN : random_uniform(0, cbrt((double)n)));
    repeat_some_rows(the.plane);
    repeat_some_rows(the.holed);
    FILL(crowds, float, SHOAL_FLOAT32, n, 2, random_uniform(0, 0.1) + 0.8 * (double)(k / 2 % 2));
    FILL(wide, double, SHOAL_FLOAT64, n, WIDE, random_uniform(0, pow((double)n, 1.0 / WIDE)));
    FILL(weights, double, SHOAL_FLOAT64, n, 1, random_uniform(0, 3));
    FILL(groups, int64_t, SHOAL_INT64, n, 1, random_below(2) << 40);
    FILL(labels, int32_t, SHOAL_INT32, n, 1, random_below(40) - 1 + (k == 0));
    FILL(core, bool, SHOAL_BOOL, n, 1, k % 3 == 0);
    FILL(offsets, int64_t, SHOAL_INT64, n + 1, 1, k * DEGREE);
    FILL(neighbors, int32_t, SHOAL_INT32, n *DEGREE, 1,
         k % DEGREE * (n / DEGREE) + random_below(n / DEGREE));
    FILL(edges, int64_t, SHOAL_INT64, 2, n, random_below(n));
    FILL(chain, int32_t, SHOAL_INT32, 2, n, (k + k / n) % n);
    FILL(scores, float, SHOAL_FLOAT32, n, 1, random_uniform(0.2, 1));
    FILL(order, double, SHOAL_FLOAT64, n, 1, random_uniform(0, 1));
    FILL(keys, int32_t, SHOAL_INT32, n, 1, k / 7);
    FILL(values, int16_t, SHOAL_INT16, n, 3, random_below(100));
    FILL(module, uint64_t, SHOAL_UINT64, n, 1, k *MODULES / n);
    FILL(channel0, int32_t, SHOAL_INT32, n, 1, k % 40 * 2 + random_below(2));
    FILL(channel1, int16_t, SHOAL_INT16, n, 1, k / 40);
    FILL(scattered, int16_t, SHOAL_INT16, n, 1, random_below(n / 40));
    FILL(activation, float, SHOAL_FLOAT32, n, 1, 1 + random_below(9));
    FILL(mask, bool, SHOAL_BOOL, n, 1, k % 7 > 0);
    FILL(time, int64_t, SHOAL_INT64, n, 1, random_below(10));
    FILL(modules, int32_t, SHOAL_INT32, MODULES, 1, k);
    FILL(shift, float, SHOAL_FLOAT32, MODULES, 2, k % 3);
    FILL(lengths, float, SHOAL_FLOAT32, n *DEGREE, 1, random_uniform(0, 2));
    FILL(links, int32_t, SHOAL_INT32, n, 1, k - (k > 0) - random_below(1 + k / 2) / 2);
    FILL(heights, double, SHOAL_FLOAT64, n, 1, k > 0 ? random_uniform(1, 2) : INFINITY);
}

static const shoal_array *vector_out(shoal_dtype dtype, int64_t length, presence need) {
    return output(shoal_vector(NULL, dtype, length), need);
}

/* ---- Points ---- */

static search_method method_for(int variant) {
    return variant & IN_BULK    ? SEARCH_IN_BULK
           : variant & PREFIX   ? SEARCH_BY_PREFIX
           : variant & PRODUCTS ? SEARCH_BY_PRODUCTS
                                : SEARCH_BY_TREE;
}

static shoal_array sample_for(int variant) {
    return variant & (TREE | PRODUCTS) ? the.wide
           : variant & HOLES           ? the.holed
           : variant & CROWDS          ? the.crowds
                                       : the.plane;
}

static const shoal_array *points_for(int variant, presence need) {
    context->hooks.forced_method = method_for(variant);
    return input(sample_for(variant), need);
}

static shoal_space space_without_groups(int variant) {
    static double box[2];
    box[0] = box[1] = side - 1;
    return (shoal_space){.size = sizeof(shoal_space),
                         .metric = variant & COSINE ? SHOAL_METRIC_COSINE : SHOAL_METRIC_EUCLIDEAN,
                         .on_nan = variant & HOLES ? SHOAL_NAN_IS_NOISE : SHOAL_NAN_IS_ERROR,
                         .box = variant & BOX ? box : NULL,
                         .box_axes = variant & BOX ? 2 : 0};
}

static const shoal_space *space_for(int variant) {
    shoal_space space = space_without_groups(variant);
    if (variant & GROUPS && !(variant & INDEXED))
        space.groups = input(the.groups, variant & QUERIES ? REQUIRED : OPTIONAL);
    if (variant & GROUPS && variant & QUERIES)
        space.query_groups = input(the.groups, REQUIRED);
    if (variant & TIMES) {
        space.time = input(the.time, OPTIONAL);
        space.mask = input(the.mask, OPTIONAL);
    }
    if (variant & INDEXED) /* an index keeps its groups, so its queries cannot do without theirs */
        return space.query_groups ? GIVEN_SPACE(space, REQUIRED) : NULL;
    return variant & (BOX | GROUPS | HOLES | COSINE | TIMES) ? GIVEN_SPACE(space, OPTIONAL) : NULL;
}

/* Another context builds it, so that the faults fall on the search alone. */
static const shoal_index *index_for(int variant) {
    int slot = 0;
    while (indexes[slot].index && indexes[slot].variant != variant)
        CHECK(++slot < INDEXES);
    if (!indexes[slot].index) {
        const shoal_array points = sample_for(variant);
        shoal_space space = space_without_groups(variant);
        space.groups = variant & GROUPS ? &the.groups : NULL;
        shoal_context *maker = shoal_context_create();
        maker->hooks.forced_method = method_for(variant);
        CHECK(shoal_context_set_device(maker, device) == SHOAL_OK &&
              shoal_index_create(maker, &points, &space, &indexes[slot].index) == SHOAL_OK);
        shoal_context_destroy(maker);
        indexes[slot].variant = variant;
    }
    context->hooks.forced_method = method_for(variant);
    return pointer(indexes[slot].index, REQUIRED);
}

/* The call on the variant's points, or on their index. */
#define SEARCH(on_points, on_index, variant, ...)                                                  \
    ((variant) & INDEXED ? on_index(CONTEXT, index_for(variant), __VA_ARGS__)                      \
                         : on_points(CONTEXT, points_for(variant, REQUIRED), __VA_ARGS__))

static const shoal_dbscan_options *dbscan_options(int variant) {
    OPTIONS(dbscan, options);
    options.eps = variant & COSINE ? 1e-7 : 1;
    options.min_samples = 4;
    options.min_cluster_size = 6;
    options.core = vector_out(SHOAL_BOOL, n, OPTIONAL);
    options.space = space_for(variant);
    options.weights = variant & WEIGHTS ? input(the.weights, OPTIONAL) : NULL;
    return struct_input(&options, sizeof options, offsetof(shoal_dbscan_options, space), REQUIRED);
}

static shoal_dbscan_info *dbscan_info(void) {
    const size_t oldest = offsetof(shoal_dbscan_info, points_held);
    return struct_output(sizeof(shoal_dbscan_info), oldest, oldest, OPTIONAL);
}

static shoal_status dbscan(int variant) {
    return shoal_dbscan(CONTEXT, points_for(variant, REQUIRED), dbscan_options(variant),
                        vector_out(SHOAL_INT32, n, REQUIRED), dbscan_info());
}

static shoal_status dbscan_graph(int variant) {
    return shoal_dbscan_graph(CONTEXT, input(the.offsets, REQUIRED), input(the.neighbors, REQUIRED),
                              dbscan_options(variant), vector_out(SHOAL_INT32, n, REQUIRED),
                              dbscan_info());
}

static shoal_status predict(int variant) {
    OPTIONS(predict, options);
    options.eps = 1;
    options.space = space_for(variant | QUERIES);
    return SEARCH(shoal_predict, shoal_index_predict, variant, input(the.labels, REQUIRED),
                  input(the.core, REQUIRED), points_for(variant, REQUIRED),
                  GIVEN(options, REQUIRED), vector_out(SHOAL_INT32, n, REQUIRED));
}

static const shoal_hdbscan_options *hdbscan_options(int variant) {
    OPTIONS(hdbscan, options);
    options.min_samples = 3;
    options.epsilon = variant & COSINE ? 0 : 0.8;
    options.space = variant & KEPT ? NULL : space_for(variant);
    options.probabilities = vector_out(SHOAL_FLOAT64, n, OPTIONAL);
    options.outlier_scores = vector_out(SHOAL_FLOAT64, n, OPTIONAL);
    options.core_distances = vector_out(SHOAL_FLOAT64, n, OPTIONAL);
    return GIVEN(options, REQUIRED);
}

static shoal_status hdbscan(int variant) {
    shoal_hierarchy *made = NULL;
    const shoal_status status = shoal_hdbscan(
        CONTEXT, points_for(variant, REQUIRED), hdbscan_options(variant),
        vector_out(SHOAL_INT32, n, REQUIRED), &made, INFO(shoal_hdbscan_info, OPTIONAL));
    CHECK((made != NULL) == (status == SHOAL_OK));
    shoal_hierarchy_destroy(made);
    return status;
}

static shoal_status hdbscan_graph(int variant) {
    return shoal_hdbscan_graph(CONTEXT, input(the.offsets, REQUIRED),
                               input(the.neighbors, REQUIRED), input(the.lengths, REQUIRED),
                               hdbscan_options(variant), vector_out(SHOAL_INT32, n, REQUIRED), NULL,
                               INFO(shoal_hdbscan_info, OPTIONAL));
}

static shoal_status hdbscan_predict(int variant) {
    shoal_hdbscan_fit fit = {.size = sizeof fit, .min_samples = K};
    fit.space = space_for(variant | QUERIES);
    fit.labels = input(the.labels, REQUIRED);
    fit.core_distances = input(the.scores, REQUIRED);
    fit.limits = input(the.weights, REQUIRED);
    return SEARCH(shoal_hdbscan_predict, shoal_index_hdbscan_predict, variant, GIVEN(fit, REQUIRED),
                  points_for(variant, REQUIRED), vector_out(SHOAL_INT32, n, REQUIRED));
}

static shoal_status import_hierarchy(int variant) {
    (void)variant;
    shoal_hierarchy *made = NULL;
    const shoal_status status =
        shoal_hierarchy_import(CONTEXT, input(the.links, REQUIRED), input(the.heights, REQUIRED),
                               input(the.scores, REQUIRED), pointer(&made, REQUIRED));
    CHECK((made != NULL) == (status == SHOAL_OK));
    shoal_hierarchy_destroy(made);
    return status;
}

/* Of a hierarchy that another context builds. The tables' rows are counted once it is there. */
static shoal_status use_hierarchy(int use) {
    static int64_t rows[CONDENSED + 1];
    const shoal_array *columns[4];
    int64_t written = 0;
    if (!hierarchy) {
        shoal_context *maker = shoal_context_create();
        CHECK(shoal_context_set_device(maker, device) == SHOAL_OK &&
              shoal_hierarchy_import(maker, &the.links, &the.heights, &the.scores, &hierarchy) ==
                  SHOAL_OK);
        shoal_array room[4];
        for (int k = 0; k < 4; k++)
            room[k] = shoal_vector(malloc(16 * (size_t)n), k ? SHOAL_INT32 : SHOAL_FLOAT64, 2 * n);
        CHECK(!shoal_hierarchy_sweep(maker, hierarchy, room, room + 1, room + 2, room + 3,
                                     &rows[SWEEP]) &&
              !shoal_hierarchy_condensed(maker, hierarchy, 4, room + 1, room + 2, room, room + 3,
                                         &rows[CONDENSED]));
        for (int k = 0; k < 4; k++)
            free(room[k].data);
        shoal_context_destroy(maker);
    }
    shoal_context *given = CONTEXT;
    const shoal_hierarchy *kept = pointer(hierarchy, REQUIRED);
    for (int k = 0; k < 4 && use <= CONDENSED; k++)
        columns[k] = output_head(shoal_vector(NULL, k ? SHOAL_INT32 : SHOAL_FLOAT64, 2 * n),
                                 REQUIRED, rows[use]);
    switch (use) {
    case SWEEP:
        return shoal_hierarchy_sweep(given, kept, columns[0], columns[1], columns[2], columns[3],
                                     pointer(&written, REQUIRED));
    case CONDENSED:
        return shoal_hierarchy_condensed(given, kept, 4, columns[1], columns[2], columns[0],
                                         columns[3], pointer(&written, REQUIRED));
    case SELECT:
        return shoal_hierarchy_select(given, kept, hdbscan_options(KEPT),
                                      vector_out(SHOAL_INT32, n, REQUIRED),
                                      INFO(shoal_hdbscan_info, OPTIONAL));
    case CUT:
        return shoal_hierarchy_cut(given, kept, 1.5, 2, vector_out(SHOAL_INT32, n, REQUIRED),
                                   INFO(shoal_hdbscan_info, OPTIONAL));
    case LINKAGE:
        return shoal_hierarchy_linkage(
            given, kept, output(shoal_matrix(NULL, SHOAL_FLOAT64, n - 1, 4), REQUIRED));
    default:
        return shoal_hierarchy_export(given, kept, vector_out(SHOAL_INT32, n, REQUIRED),
                                      vector_out(SHOAL_FLOAT64, n, REQUIRED),
                                      vector_out(SHOAL_FLOAT64, n, REQUIRED));
    }
}

static const shoal_k_options *k_options(int variant) {
    OPTIONS(k, options);
    options.space = space_for(variant);
    return GIVEN(options, REQUIRED);
}

static shoal_status k_distances(int variant) {
    return shoal_k_distances(CONTEXT, points_for(variant, REQUIRED), k_options(variant),
                             vector_out(SHOAL_FLOAT64, n, REQUIRED));
}

static shoal_status suggest_eps(int variant) {
    return shoal_suggest_eps(CONTEXT, points_for(variant, REQUIRED), k_options(variant),
                             vector_out(SHOAL_FLOAT64, SHOAL_EPS_SAMPLE, OPTIONAL),
                             INFO(shoal_eps_info, REQUIRED));
}

static shoal_status summarize(int variant) {
    OPTIONS(summary, options);
    options.space = space_for(variant);
    options.weights = variant & WEIGHTS ? input(the.weights, OPTIONAL) : NULL;
    if (variant & WISHES) {
        options.values = input(the.weights, REQUIRED);
        options.n_values = 1;
        options.oriented = options.members = true;
    }
    shoal_summary newest = {.size = sizeof newest}; /* no older one has room for the wishes */
    shoal_summary *found = variant & WISHES
                               ? pointer(&newest, REQUIRED)
                               : struct_output(sizeof *found, offsetof(shoal_summary, value_sums),
                                               offsetof(shoal_summary, cluster), REQUIRED);
    shoal_context *given = CONTEXT;
    const shoal_status status = shoal_summarize(
        given, points_for(variant, REQUIRED), input(the.labels, REQUIRED),
        struct_input(&options, sizeof options, offsetof(shoal_summary_options, values), REQUIRED),
        found);
    if (!given || !found || found->size < offsetof(shoal_summary, value_sums))
        return status;
    shoal_buffer *columns[] = {found->cluster, found->sizes, found->weight, found->centroid,
                               found->lower,   found->upper, found->radius, found->representative};
    for (int k = 0; k < COUNT_OF(columns); k++)
        take_buffer(columns[k], status);
    if (!(variant & WISHES) ||
        (status == SHOAL_OK && !found->axes)) /* older options wish nothing */
        return status;
    shoal_buffer *wished[] = {found->value_sums, found->value_means, found->value_stds,
                              found->axes,       found->box_centre,  found->extents,
                              found->offsets,    found->members};
    for (int k = 0; k < COUNT_OF(wished); k++)
        take_buffer(wished[k], status);
    return status;
}

static shoal_status radius_graph(int variant) {
    OPTIONS(radius, options);
    options.radius = 1;
    options.max_neighbors = variant & NEAREST ? 2 : INT64_MAX;
    options.queries = variant & QUERIES ? points_for(variant, OPTIONAL) : NULL;
    options.space = space_for(variant);
    const shoal_radius_options *given =
        struct_input(&options, sizeof options, offsetof(shoal_radius_options, space), REQUIRED);
    shoal_radius_info *info = INFO(shoal_radius_info, OPTIONAL);
    if (variant & DEGREES)
        return SEARCH(shoal_radius_degrees, shoal_index_radius_degrees, variant, given,
                      vector_out(SHOAL_INT32, n, REQUIRED), info);
    shoal_buffer *neighbors = NULL, *distances = NULL, **wanted = pointer(&distances, OPTIONAL);
    const shoal_status status = SEARCH(shoal_radius_graph, shoal_index_radius_graph, variant, given,
                                       vector_out(SHOAL_INT64, n + 1, REQUIRED),
                                       pointer(&neighbors, REQUIRED), wanted, info);
    take_buffer(neighbors, status);
    if (wanted)
        take_buffer(distances, status);
    return status;
}

static shoal_status knn(int variant) {
    OPTIONS(knn, options);
    options.k = K;
    options.queries = variant & QUERIES ? points_for(variant, OPTIONAL) : NULL;
    options.space = space_for(variant);
    return SEARCH(shoal_knn, shoal_index_knn, variant, GIVEN(options, REQUIRED),
                  output(shoal_matrix(NULL, SHOAL_INT32, n, K), REQUIRED),
                  output(shoal_matrix(NULL, SHOAL_FLOAT64, n, K), OPTIONAL),
                  INFO(shoal_knn_info, OPTIONAL));
}

/* The digest takes each point's nearest, which another context finds. */
static shoal_status create_index(int variant) {
    shoal_index *index = NULL;
    const shoal_status status = shoal_index_create(CONTEXT, points_for(variant, REQUIRED),
                                                   space_for(variant), pointer(&index, REQUIRED));
    CHECK((index != NULL) == (status == SHOAL_OK));
    if (!index)
        return status;
    OPTIONS(knn, options);
    options.k = 1;
    int32_t *nearest = malloc(sizeof *nearest * (size_t)n);
    const shoal_array indices = shoal_matrix(nearest, SHOAL_INT32, n, 1);
    CHECK(nearest && shoal_index_knn(helper, index, &options, &indices, NULL, NULL) == SHOAL_OK);
    for (int64_t i = 0; i < n; i++)
        take_number(nearest[i]);
    free(nearest);
    shoal_index_destroy(index);
    return status;
}

/* ---- Graphs ---- */

static shoal_status graph_edges(int each_pair_once) {
    shoal_buffer *edges = NULL;
    const shoal_status status =
        shoal_graph_edges(CONTEXT, input(the.offsets, REQUIRED), input(the.neighbors, REQUIRED),
                          each_pair_once, pointer(&edges, REQUIRED));
    take_buffer(edges, status);
    return status;
}

static shoal_status count(int of_runs) {
    int64_t found = 0;
    const shoal_status status = (of_runs ? shoal_count_runs : shoal_count_nodes)(
        CONTEXT, input(of_runs ? the.keys : the.edges, REQUIRED), pointer(&found, REQUIRED));
    take_number(found);
    return status;
}

static shoal_status components(int variant) {
    const shoal_array *edges = input(the.edges, REQUIRED),
                      *labels = vector_out(SHOAL_INT32, n, REQUIRED);
    if (variant != IN_EVENT_LOOP)
        return shoal_connected_components(CONTEXT, edges, labels,
                                          INFO(shoal_components_info, OPTIONAL));
    const shoal_status status = shoal_reserve_graphs(CONTEXT, n);
    return status ? status
                  : shoal_connected_components_async(CONTEXT, edges, labels, NULL, NULL,
                                                     outcome_on_device());
}

static const shoal_features *features(void) {
    const shoal_features some = {sizeof some, 1, input(the.values, REQUIRED),
                                 output(the.values, REQUIRED)};
    return GIVEN(some, OPTIONAL);
}

static shoal_status remove_nodes(int variant) {
    const shoal_array *edges = input(the.edges, REQUIRED),
                      *renumbered = output(the.edges, REQUIRED),
                      *kept = vector_out(SHOAL_INT64, n, OPTIONAL);
    if (variant != IN_EVENT_LOOP)
        return shoal_remove_unused_nodes(CONTEXT, edges, n, renumbered, kept, features(),
                                         INFO(shoal_kept_info, OPTIONAL));
    const shoal_status status = shoal_reserve_graphs(CONTEXT, n);
    return status ? status
                  : shoal_remove_unused_nodes_async(CONTEXT, edges, n, renumbered, kept, features(),
                                                    NULL, NULL, outcome_on_device());
}

static shoal_status cut_edges(int tenths) {
    return shoal_cut_edges(CONTEXT, input(the.edges, REQUIRED), input(the.scores, REQUIRED),
                           tenths / 10.0, output(the.edges, OPTIONAL), output(the.scores, OPTIONAL),
                           features(), INFO(shoal_kept_info, OPTIONAL));
}

static shoal_status tracks(int variant) {
    OPTIONS(track, options);
    options.method = variant >= LONG_TRACKS ? SHOAL_TRACKS_COMPONENTS : (shoal_track_method)variant;
    options.cut = variant == LONG_TRACKS ? 0 : 0.5;
    options.order = input(the.order, variant == SHOAL_TRACKS_WALK ? REQUIRED : OPTIONAL);
    if (variant != UNLISTED) {
        options.offsets = vector_out(SHOAL_INT64, n + 1, REQUIRED);
        options.nodes = vector_out(SHOAL_INT32, n, REQUIRED);
    }
    return shoal_build_tracks(
        CONTEXT, input(variant == LONG_TRACKS ? the.chain : the.edges, REQUIRED),
        input(the.scores, OPTIONAL), GIVEN(options, REQUIRED), vector_out(SHOAL_INT32, n, REQUIRED),
        INFO(shoal_track_info, OPTIONAL));
}

/* ---- Cells ---- */

/* A zero stride may leave one cluster, so only the first is sure to be defined. */
static const shoal_array *measurement(shoal_dtype dtype) {
    return output_head(shoal_vector(NULL, dtype, n), OPTIONAL, 1);
}

#define WITH_EVENT(value, type, need)                                                              \
    struct_input(&(value), sizeof(type), offsetof(type, event), need)

static shoal_status cluster_cells(int variant, const shoal_detector *detector) {
    const bool is_timed = variant == TIMED || variant == CROWDED;
    const shoal_cells cells = {
        sizeof cells,
        variant == ONE_MODULE || variant == CROWDED ? NULL : input(the.module, OPTIONAL),
        input(the.channel0, REQUIRED),
        input(variant == UNSORTED ? the.scattered : the.channel1, OPTIONAL),
        input(the.activation, OPTIONAL),
        is_timed ? input(the.time, REQUIRED) : NULL,
        variant == UNSORTED ? input(the.module, OPTIONAL) : NULL};
    const shoal_measurements wanted = {.size = sizeof wanted,
                                       .charge = measurement(SHOAL_FLOAT32),
                                       .n_cells = measurement(SHOAL_INT32),
                                       .time = variant == TIMED ? measurement(SHOAL_INT64) : NULL};
    OPTIONS(cell, options);
    options.detector = detector;
    options.time_window = variant == TIMED ? 4 : is_timed ? 1e9 : INFINITY;
    if (variant == UNSORTED) {
        options.offsets = output_head(the.offsets, REQUIRED, 2);
        options.members = vector_out(SHOAL_INT32, n, REQUIRED);
    }
    const shoal_array *labels = vector_out(SHOAL_INT32, n, REQUIRED);
    if (variant != IN_EVENT_LOOP)
        return shoal_cluster_cells(
            CONTEXT, WITH_EVENT(cells, shoal_cells, REQUIRED), GIVEN(options, REQUIRED), labels,
            WITH_EVENT(wanted, shoal_measurements, OPTIONAL), INFO(shoal_cell_info, OPTIONAL));
    const shoal_status status = shoal_reserve_cells(CONTEXT, n, detector);
    return status ? status
                  : shoal_cluster_cells_async(CONTEXT, WITH_EVENT(cells, shoal_cells, REQUIRED),
                                              GIVEN(options, REQUIRED), labels,
                                              WITH_EVENT(wanted, shoal_measurements, OPTIONAL),
                                              NULL, outcome_on_device());
}

static shoal_status cells(int variant) {
    const shoal_design design = {{{SIDE, 0, 1, NULL}, {SIDE, 0, 1, NULL}}};
    const shoal_detector_description description = {.size = sizeof description,
                                                    .n_designs = 1,
                                                    .designs = pointer(&design, REQUIRED),
                                                    .modules = input(the.modules, REQUIRED),
                                                    .shift = input(the.shift, OPTIONAL)};
    shoal_detector *detector = NULL;
    shoal_status status =
        shoal_detector_create(CONTEXT, GIVEN(description, REQUIRED), pointer(&detector, REQUIRED));
    CHECK((detector != NULL) == (status == SHOAL_OK));
    if (detector)
        status = cluster_cells(variant, detector);
    shoal_detector_destroy(detector);
    return status;
}

/* It holds a first chunk, from before all other times, that came through another context. */
static shoal_cell_stream *primed_stream(void) {
    static const int64_t before = -1;
    OPTIONS(cell, options);
    options.time_window = 4;
    shoal_cell_stream *made = NULL;
    shoal_array times = shoal_vector(&before, SHOAL_INT64, n),
                none = shoal_vector(NULL, SHOAL_INT64, 0);
    times.strides[0] = 0;
    const shoal_cells cells = {.size = sizeof cells, .channel0 = &the.channel0, .time = &times};
    const shoal_stream_outputs outputs = {sizeof outputs, NULL, &none, &none};
    shoal_context *other = shoal_context_create();
    CHECK(shoal_context_set_device(other, device) == SHOAL_OK &&
          shoal_cell_stream_create(other, &options, 10, true, &made) == SHOAL_OK &&
          shoal_cell_stream_push(other, made, &cells, &outputs, NULL) == SHOAL_OK);
    shoal_context_destroy(other);
    return made;
}

static shoal_status stream(int finishes) {
    shoal_cell_stream *made = primed_stream();
    const shoal_measurements wanted = {.size = sizeof wanted, .charge = measurement(SHOAL_FLOAT32)};
    const shoal_array list = shoal_vector(NULL, SHOAL_INT64, 2 * n);
    const shoal_stream_outputs outputs = {
        sizeof outputs, WITH_EVENT(wanted, shoal_measurements, OPTIONAL),
        output_head(list, REQUIRED, 1), output_head(list, REQUIRED, 1)};
    shoal_status status;
    if (finishes) {
        status =
            shoal_cell_stream_finish(CONTEXT, pointer(made, REQUIRED), GIVEN(outputs, REQUIRED),
                                     INFO(shoal_stream_info, OPTIONAL));
    } else {
        const shoal_cells cells = {.size = sizeof cells,
                                   .channel0 = input(the.channel0, REQUIRED),
                                   .activation = input(the.activation, OPTIONAL),
                                   .time = input(the.time, REQUIRED)};
        status = shoal_cell_stream_push(
            CONTEXT, pointer(made, REQUIRED), WITH_EVENT(cells, shoal_cells, REQUIRED),
            GIVEN(outputs, REQUIRED), INFO(shoal_stream_info, OPTIONAL));
    }
    shoal_cell_stream_destroy(made);
    return status;
}

/* ---- Scans ---- */

static shoal_status scan(int variant) {
    OPTIONS(scan, options);
    options.axis = variant == ALONG_ROWS;
    options.keys = variant == ALONG_ROWS ? NULL : input(the.keys, OPTIONAL);
    if (variant == FLAT)
        return shoal_scan(CONTEXT, input(the.labels, REQUIRED), GIVEN(options, REQUIRED),
                          vector_out(SHOAL_INT32, n, REQUIRED));
    return shoal_scan(CONTEXT, input(the.values, REQUIRED), GIVEN(options, REQUIRED),
                      output(shoal_matrix(NULL, SHOAL_INT32, n, 3), REQUIRED));
}

static shoal_status reduce(int op) {
    OPTIONS(reduce, options);
    options.op = (shoal_operator)op;
    int64_t runs = 0;
    const shoal_status status = shoal_reduce_by_key(
        CONTEXT, input(the.keys, REQUIRED), input(the.values, REQUIRED), GIVEN(options, REQUIRED),
        output(the.keys, REQUIRED), output(shoal_matrix(NULL, SHOAL_INT32, n, 3), REQUIRED),
        pointer(&runs, REQUIRED));
    take_number(runs);
    return status;
}

static shoal_status copy(int variant) {
    const shoal_array values = variant & TREE ? the.wide : the.plane;
    return shoal_copy(CONTEXT, input(values, REQUIRED), output(values, REQUIRED));
}

#define CALL(function, variant, kind) {#function " " #variant, function, variant, kind}

const sample_call sample_calls[] = {
    CALL(dbscan, 0, MAY_PICK_GPU),
    CALL(dbscan, BOX | WEIGHTS | GROUPS, MAY_PICK_GPU),
    CALL(dbscan, HOLES, PLAIN_CALL),
    CALL(dbscan, TIMES | GROUPS, PLAIN_CALL),
    CALL(dbscan, CROWDS, PLAIN_CALL),
    CALL(dbscan, COSINE, PLAIN_CALL),
    CALL(dbscan, TREE | WEIGHTS, PLAIN_CALL),
    CALL(dbscan, PRODUCTS, PLAIN_CALL),
    CALL(dbscan, PRODUCTS | PREFIX, PLAIN_CALL),
    CALL(dbscan, IN_BULK | WEIGHTS, PLAIN_CALL),
    CALL(dbscan_graph, WEIGHTS, PLAIN_CALL),
    CALL(predict, BOX | GROUPS, MAY_PICK_GPU),
    CALL(predict, HOLES, PLAIN_CALL),
    CALL(predict, PRODUCTS, PLAIN_CALL),
    CALL(hdbscan, 0, MAY_PICK_GPU),
    CALL(hdbscan, HOLES | GROUPS, PLAIN_CALL),
    CALL(hdbscan, PRODUCTS | COSINE, PLAIN_CALL),
    CALL(hdbscan_graph, KEPT, PLAIN_CALL),
    CALL(hdbscan_predict, INDEXED | HOLES | GROUPS, PLAIN_CALL),
    CALL(import_hierarchy, 0, PLAIN_CALL),
    CALL(use_hierarchy, SWEEP, PLAIN_CALL),
    CALL(use_hierarchy, CONDENSED, PLAIN_CALL),
    CALL(use_hierarchy, SELECT, PLAIN_CALL),
    CALL(use_hierarchy, CUT, PLAIN_CALL),
    CALL(use_hierarchy, LINKAGE, PLAIN_CALL),
    CALL(use_hierarchy, EXPORT, PLAIN_CALL),
    CALL(k_distances, 0, MAY_PICK_GPU),
    CALL(k_distances, HOLES | GROUPS, PLAIN_CALL),
    CALL(suggest_eps, BOX, MAY_PICK_GPU),
    CALL(summarize, BOX | WEIGHTS, PLAIN_CALL),
    CALL(summarize, WISHES, PLAIN_CALL),
    CALL(summarize, TREE | COSINE, PLAIN_CALL),
    CALL(radius_graph, 0, MAY_PICK_GPU),
    CALL(radius_graph, QUERIES | NEAREST | BOX | GROUPS, PLAIN_CALL),
    CALL(radius_graph, PRODUCTS | NEAREST, PLAIN_CALL),
    CALL(radius_graph, TIMES, PLAIN_CALL),
    CALL(radius_graph, DEGREES, MAY_PICK_GPU),
    CALL(knn, 0, MAY_PICK_GPU),
    CALL(knn, QUERIES | BOX | GROUPS, PLAIN_CALL),
    CALL(knn, QUERIES | HOLES, PLAIN_CALL),
    CALL(knn, PRODUCTS | COSINE, PLAIN_CALL),
    CALL(create_index, 0, PLAIN_CALL),
    CALL(create_index, HOLES | GROUPS, PLAIN_CALL),
    CALL(knn, INDEXED | QUERIES | BOX | GROUPS, PLAIN_CALL),
    CALL(knn, INDEXED | PRODUCTS, PLAIN_CALL),
    CALL(radius_graph, INDEXED | QUERIES | NEAREST, PLAIN_CALL),
    CALL(radius_graph, INDEXED | DEGREES, PLAIN_CALL),
    CALL(predict, INDEXED | HOLES | GROUPS, PLAIN_CALL),
    CALL(graph_edges, false, PLAIN_CALL),
    CALL(graph_edges, true, PLAIN_CALL),
    CALL(count, false, PLAIN_CALL),
    CALL(count, true, PLAIN_CALL),
    CALL(components, 0, PLAIN_CALL),
    CALL(components, IN_EVENT_LOOP, ASYNCHRONOUS),
    CALL(remove_nodes, 0, PLAIN_CALL),
    CALL(remove_nodes, IN_EVENT_LOOP, ASYNCHRONOUS),
    CALL(cut_edges, 5, PLAIN_CALL),
    CALL(tracks, SHOAL_TRACKS_COMPONENTS, PLAIN_CALL),
    CALL(tracks, SHOAL_TRACKS_JUNCTIONS, PLAIN_CALL),
    CALL(tracks, SHOAL_TRACKS_WALK, PLAIN_CALL),
    CALL(tracks, LONG_TRACKS, PLAIN_CALL),
    CALL(tracks, UNLISTED, PLAIN_CALL),
    CALL(cells, SORTED, PLAIN_CALL),
    CALL(cells, ONE_MODULE, PLAIN_CALL),
    CALL(cells, UNSORTED, PLAIN_CALL),
    CALL(cells, TIMED, MAY_PICK_GPU),
    CALL(cells, CROWDED, PLAIN_CALL),
    CALL(cells, IN_EVENT_LOOP, ASYNCHRONOUS),
    CALL(stream, false, PLAIN_CALL),
    CALL(stream, true, PLAIN_CALL),
    CALL(scan, DOWN_COLUMNS, PLAIN_CALL),
    CALL(scan, ALONG_ROWS, PLAIN_CALL),
    CALL(scan, FLAT, PLAIN_CALL),
    CALL(reduce, SHOAL_OP_MAX, PLAIN_CALL),
    CALL(copy, TREE, PLAIN_CALL),
};
const int sample_call_count = COUNT_OF(sample_calls);
