#include "dbscan_support.h"

#include <inttypes.h>

problem new_problem(int64_t count, int64_t dimensions, shoal_dtype dtype, double eps,
                    int64_t min_samples) {
    double *values = temporary((size_t)(count * dimensions), sizeof *values);
    return (problem){values, count, dimensions, dtype, eps, min_samples, 1};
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

shoal_dbscan_options options_of(const problem *given) {
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = given->eps;
    options.min_samples = given->min_samples;
    options.min_cluster_size = given->min_cluster_size;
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

static bool neighbors(const problem *given, int64_t i, int64_t j) {
    const double *a = point_of(given, i), *b = point_of(given, j);
    double sum = 0;
    for (int64_t axis = 0; axis < given->dimensions; axis++) {
        const double difference = given->dtype == SHOAL_FLOAT32
                                      ? (double)(float)a[axis] - (double)(float)b[axis]
                                      : a[axis] - b[axis];
        sum += difference * difference;
    }
    return sum <= given->eps * given->eps;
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
            if (found->labels[j] < 0 && neighbors(given, i, j)) {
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
        int64_t count = 0;
        for (int64_t j = 0; j < given->count && count < given->min_samples; j++)
            count += neighbors(given, i, j);
        found.core[i] = count >= given->min_samples;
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
    describe_case("%" PRId64 " points of %" PRId64 " %s, eps %.17g, min_samples %" PRId64
                  ", min_cluster_size %" PRId64 ": %" PRId64 " clusters, expected %" PRId64,
                  given->count, given->dimensions,
                  given->dtype == SHOAL_FLOAT32 ? "float32" : "float64", given->eps,
                  given->min_samples, given->min_cluster_size, found.clusters, expected.clusters);
    CHECK(memcmp(found.core, expected.core, count) == 0);
    CHECK(memcmp(found.labels, expected.labels, sizeof *found.labels * count) == 0);
    CHECK(found.clusters == expected.clusters);
}

void check_against_twin(const problem *given) {
    if (case_is_due())
        check_same(given, solve(given), solve_by_brute_force(given));
}
