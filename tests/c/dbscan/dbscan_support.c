#include "dbscan/dbscan_support.h"

#include <inttypes.h>
#include <math.h>

problem new_problem(int64_t count, int64_t dimensions, shoal_dtype dtype, double eps,
                    int64_t min_samples) {
    double *values = temporary((size_t)(count * dimensions), sizeof *values);
    return (problem){values, count, dimensions, dtype, eps, min_samples, .min_cluster_size = 1};
}

double *point_of(const problem *given, int64_t i) {
    return given->values + i * given->dimensions;
}

void fill_uniform(const problem *given, double side) {
    for (int64_t k = 0; k < given->count * given->dimensions; k++)
        given->values[k] = random_uniform(0, side);
}

void shuffle_points(const problem *given) {
    for (int64_t i = given->count - 1; i > 0; i--) {
        double *a = point_of(given, i), *b = point_of(given, random_below(i + 1));
        for (int64_t axis = 0; axis < given->dimensions; axis++) {
            const double held = a[axis];
            a[axis] = b[axis];
            b[axis] = held;
        }
    }
}

shoal_array host_points(const problem *given) {
    const int64_t values = given->count * given->dimensions;
    if (given->dtype == SHOAL_FLOAT64)
        return shoal_matrix(given->values, SHOAL_FLOAT64, given->count, given->dimensions);
    float *narrow = temporary((size_t)values, sizeof *narrow);
    for (int64_t k = 0; k < values; k++)
        narrow[k] = (float)given->values[k];
    return shoal_matrix(narrow, SHOAL_FLOAT32, given->count, given->dimensions);
}

/* Whole ones are moved to where no float64 holds them. */
static shoal_array host_times(const problem *given) {
    if (!given->has_whole_times)
        return shoal_vector(given->times, SHOAL_FLOAT64, given->count);
    int64_t *whole = temporary((size_t)given->count, sizeof *whole);
    for (int64_t i = 0; i < given->count; i++)
        whole[i] = (int64_t)given->times[i] + ((int64_t)1 << 61);
    return shoal_vector(whole, SHOAL_INT64, given->count);
}

shoal_space *space_of(const problem *given) {
    if (!given->metric && !given->on_nan && !given->box && !given->groups && !given->mask &&
        !given->times)
        return NULL;
    shoal_space *space = temporary(1, sizeof *space);
    *space = (shoal_space){sizeof *space, given->metric, given->on_nan, given->box,
                           .box_axes = given->dimensions};
    if (given->groups)
        space->groups = upload(shoal_vector(given->groups, SHOAL_INT64, given->count));
    if (given->mask)
        space->mask = upload(shoal_vector(given->mask, SHOAL_BOOL, given->count));
    if (given->times) {
        space->time = upload(host_times(given));
        space->time_eps = given->time_eps;
    }
    return space;
}

const shoal_array *weights_of(const problem *given) {
    return given->weights ? upload(shoal_vector(given->weights, SHOAL_FLOAT64, given->count))
                          : NULL;
}

shoal_dbscan_options options_of(const problem *given) {
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = given->eps;
    options.min_samples = given->min_samples;
    options.min_cluster_size = given->min_cluster_size;
    options.space = space_of(given);
    options.weights = weights_of(given);
    return options;
}

clustering new_clustering(int64_t count) {
    return (clustering){temporary((size_t)count, sizeof(int32_t)),
                        temporary((size_t)count, sizeof(bool)), 0};
}

clustering solve(const problem *given) {
    clustering found = new_clustering(given->count);
    memset(found.labels, POISON, sizeof *found.labels * (size_t)given->count);
    memset(found.core, POISON, (size_t)given->count);
    const shoal_array labels = shoal_vector(found.labels, SHOAL_INT32, given->count);
    const shoal_array core = shoal_vector(found.core, SHOAL_BOOL, given->count);
    const shoal_array *device_labels = upload(labels);
    shoal_dbscan_options options = options_of(given);
    options.core = upload(core);
    shoal_dbscan_info info = {.size = sizeof info};
    CHECK_OK(shoal_dbscan(context, upload(host_points(given)), &options, device_labels, &info));
    CHECK(info.device.type == device.type);
    CHECK_OK(shoal_copy(context, device_labels, &labels));
    CHECK_OK(shoal_copy(context, options.core, &core));
    found.clusters = info.n_clusters;
    return found;
}

double twin_value(const problem *given, int64_t i, int64_t axis) {
    double value = given->values[i * given->dimensions + axis];
    value = given->dtype == SHOAL_FLOAT32 ? (float)value : value;
    const double period = given->box ? given->box[axis] : 0;
    if (period == 0)
        return value;
    value = fmod(value, period) + (fmod(value, period) < 0 ? period : 0);
    return value == period ? 0 : value;
}

static double great_circle(const problem *a, int64_t i, const problem *b, int64_t j) {
    const double unit = a->metric == SHOAL_METRIC_GEO ? M_PI / 180 : 1;
    const double first = twin_value(a, i, 0) * unit, second = twin_value(b, j, 0) * unit;
    const double north = sin((first - second) / 2),
                 east = sin((twin_value(a, i, 1) - twin_value(b, j, 1)) * unit / 2);
    const double angle = 2 * asin(sqrt(north * north + cos(first) * cos(second) * east * east));
    return a->metric == SHOAL_METRIC_GEO ? angle * 6371008.8 : angle;
}

static double cosine_distance(const problem *a, int64_t i, const problem *b, int64_t j) {
    double product = 0, first = 0, second = 0;
    for (int64_t axis = 0; axis < a->dimensions; axis++) {
        const double x = twin_value(a, i, axis), y = twin_value(b, j, axis);
        product += x * y;
        first += x * x;
        second += y * y;
    }
    if (isfinite(first + second) && (first == 0 || second == 0))
        return a == b && i == j ? 0 : INFINITY;
    return 1 - product / sqrt(first * second);
}

/* The distance, or its square if that is Euclidean. */
static double twin_measure(const problem *a, int64_t i, const problem *b, int64_t j) {
    if ((a->mask && !a->mask[i]) || (b->mask && !b->mask[j]) ||
        (a->times && isnan(a->times[i] - b->times[j])))
        return NAN;
    if (a->times && fabs(a->times[i] - b->times[j]) > a->time_eps)
        return INFINITY;
    if (a->groups && b->groups && a->groups[i] != b->groups[j])
        return INFINITY;
    if (a->metric >= SHOAL_METRIC_COSINE)
        return (a->metric == SHOAL_METRIC_COSINE ? cosine_distance : great_circle)(a, i, b, j);
    double sum = 0;
    for (int64_t axis = 0; axis < a->dimensions; axis++) {
        const double x = twin_value(a, i, axis), y = twin_value(b, j, axis);
        double gap = fabs(x - y);
        if (a->box && a->box[axis] > 0 && gap > a->box[axis] / 2)
            gap = x < y ? x - (y - a->box[axis]) : y - (x - a->box[axis]);
        if (a->metric == SHOAL_METRIC_CHEBYSHEV)
            sum = gap > sum || isnan(gap) ? gap : sum;
        else
            sum += a->metric == SHOAL_METRIC_MANHATTAN ? gap : gap * gap;
    }
    return sum;
}

double twin_distance(const problem *a, int64_t i, const problem *b, int64_t j) {
    const double measure = twin_measure(a, i, b, j);
    return a->metric == SHOAL_METRIC_EUCLIDEAN ? sqrt(measure) : measure;
}

bool twin_neighbors(const problem *a, int64_t i, const problem *b, int64_t j) {
    return twin_measure(a, i, b, j) <= a->eps * (a->metric == SHOAL_METRIC_EUCLIDEAN ? a->eps : 1);
}

/* Clusters grow in the order of their numbers, so the lowest claims a border point first. */
static void grow_cluster(const problem *given, clustering *found, int64_t seed, int64_t *stack) {
    const int32_t label = (int32_t)found->clusters++;
    int64_t height = 0;
    stack[height++] = seed;
    found->labels[seed] = label;
    while (height > 0) {
        const int64_t i = stack[--height];
        for (int64_t j = 0; j < given->count; j++)
            if (found->labels[j] < 0 && twin_neighbors(given, i, given, j)) {
                found->labels[j] = label;
                if (found->core[j])
                    stack[height++] = j;
            }
    }
}

static void drop_small_clusters(const problem *given, clustering *found) {
    int64_t *sizes = temporary((size_t)found->clusters, sizeof *sizes);
    int32_t *renumbered = temporary((size_t)found->clusters, sizeof *renumbered);
    for (int64_t i = 0; i < given->count; i++)
        if (found->labels[i] >= 0)
            sizes[found->labels[i]]++;
    int32_t kept = 0;
    for (int64_t label = 0; label < found->clusters; label++)
        renumbered[label] = sizes[label] >= given->min_cluster_size ? kept++ : -1;
    for (int64_t i = 0; i < given->count; i++)
        if (found->labels[i] >= 0)
            found->labels[i] = renumbered[found->labels[i]];
    found->clusters = kept;
}

clustering solve_by_brute_force(const problem *given) {
    clustering found = new_clustering(given->count);
    for (int64_t i = 0; i < given->count; i++) {
        const double wanted = (double)given->min_samples;
        double sum = 0;
        for (int64_t j = 0; j < given->count && (given->weights || sum < wanted); j++)
            if (twin_neighbors(given, i, given, j))
                sum += given->weights ? given->weights[j] : 1;
        found.core[i] = sum >= wanted;
        found.labels[i] = -1;
    }
    int64_t *stack = temporary((size_t)given->count, sizeof *stack);
    for (int64_t i = 0; i < given->count; i++)
        if (found.core[i] && found.labels[i] < 0)
            grow_cluster(given, &found, i, stack);
    drop_small_clusters(given, &found);
    return found;
}

void check_same(const problem *given, clustering found, clustering expected) {
    const size_t count = (size_t)given->count;
    describe_case(
        "%" PRId64 " points of %" PRId64 " %s, eps %.17g, min_samples %" PRId64
        ", min_cluster_size %" PRId64 ", metric %d%s%s%s: %" PRId64 " clusters, expected %" PRId64,
        given->count, given->dimensions, given->dtype == SHOAL_FLOAT32 ? "float32" : "float64",
        given->eps, given->min_samples, given->min_cluster_size, (int)given->metric,
        given->box ? ", box" : "", given->groups ? ", groups" : "",
        given->weights ? ", weights" : "", found.clusters, expected.clusters);
    CHECK(memcmp(found.core, expected.core, count) == 0);
    CHECK(memcmp(found.labels, expected.labels, sizeof *found.labels * count) == 0);
    CHECK(found.clusters == expected.clusters);
}

void check_against_twin(const problem *given) {
    if (case_is_due())
        check_same(given, solve(given), solve_by_brute_force(given));
}
