/* The layouts that arrays may have, and the arguments that are refused. */
#include <math.h>

#include "dbscan/dbscan_support.h"

enum { POINTS = 1500 };

static problem sample_problem(int64_t dimensions) {
    const problem given = new_problem(POINTS, dimensions, SHOAL_FLOAT64, 1, 4);
    fill_uniform(&given, pow(POINTS, 1.0 / (double)dimensions));
    return given;
}

/* A view into `memory`, which is on the host or the device under test. */
static shoal_array view_into(const shoal_array *memory, shoal_array like, int64_t offset,
                             int64_t row_stride, int64_t axis_stride) {
    like.data = (char *)memory->data + offset;
    like.device = memory->device;
    like.strides[0] = row_stride;
    like.strides[1] = axis_stride;
    return like;
}

static void solve_in_views(const problem *given, const shoal_array *points,
                           const shoal_array *labels, const shoal_array *core) {
    clustering found = new_clustering(POINTS);
    const shoal_array source = host_points(given);
    const shoal_array found_labels = shoal_vector(found.labels, SHOAL_INT32, POINTS);
    const shoal_array found_core = shoal_vector(found.core, SHOAL_BOOL, POINTS);
    shoal_dbscan_options options = options_of(given);
    options.core = core;
    shoal_dbscan_info info = {.size = sizeof info};
    CHECK_OK(shoal_copy(context, &source, points));
    CHECK_OK(shoal_dbscan(context, points, &options, labels, &info));
    CHECK_OK(shoal_copy(context, labels, &found_labels));
    CHECK_OK(shoal_copy(context, core, &found_core));
    found.clusters = info.n_clusters;
    check_same(given, found, solve_by_brute_force(given));

    const problem after = new_problem(POINTS, given->dimensions, SHOAL_FLOAT64, 1, 1);
    const shoal_array read_back = host_points(&after);
    CHECK_OK(shoal_copy(context, points, &read_back));
    for (int64_t k = 0; k < POINTS * given->dimensions; k++)
        CHECK(after.values[k] == given->values[k]);
}

static void any_layout_on_any_side(void) {
    const int64_t n = POINTS, record = 56, last = (n - 1) * record;
    for (int round = 0; round < 8; round++) {
        release_temporaries();
        const problem given = sample_problem(round % 2 ? 2 : 5);
        const shoal_array on_host = shoal_vector(temporary(POINTS, 64), SHOAL_UINT8, n * 64);
        const shoal_array *memory = round / 2 % 2 ? &on_host : upload(on_host);
        const shoal_array p = host_points(&given), l = shoal_vector(NULL, SHOAL_INT32, n),
                          c = shoal_vector(NULL, SHOAL_BOOL, n);
        const int64_t skew = round / 4; /* misaligns everything */
        const shoal_array layouts[][3] = {
            /* column by column */
            {view_into(memory, p, skew, 8, 8 * n), view_into(memory, l, 44 * n + skew, 4, 0),
             view_into(memory, c, 50 * n, 1, 0)},
            /* fields of one record */
            {view_into(memory, p, skew, record, 8), view_into(memory, l, 40 + skew, record, 0),
             view_into(memory, c, 50, record, 0)},
            /* backwards */
            {view_into(memory, p, last + 32 + skew, -record, -8),
             view_into(memory, l, last + 44 + skew, -record, 0),
             view_into(memory, c, last + 50, -record, 0)},
        };
        for (int k = 0; k < COUNT_OF(layouts); k++)
            solve_in_views(&given, &layouts[k][0], &layouts[k][1], &layouts[k][2]);
    }
}

static void arrays_away_from_the_computing_device(void) {
    const problem given = sample_problem(3);
    CHECK_OK(shoal_context_set_device(context, host));
    solve_in_views(&given, device_array(host_points(&given)),
                   device_array(shoal_vector(NULL, SHOAL_INT32, POINTS)),
                   device_array(shoal_vector(NULL, SHOAL_BOOL, POINTS)));
}

/* A valid call on host arrays, for each test to spoil. */
typedef struct call {
    shoal_array points, labels;
    shoal_dbscan_options options;
    shoal_dbscan_info info;
} call;

static call valid_call(int64_t dimensions) {
    const problem given = sample_problem(dimensions);
    return (call){host_points(&given),
                  shoal_vector(temporary(POINTS, sizeof(int32_t)), SHOAL_INT32, POINTS),
                  options_of(&given),
                  {.size = sizeof(shoal_dbscan_info)}};
}

static shoal_status make_call(call *given) {
    return shoal_dbscan(context, &given->points, &given->options, &given->labels, &given->info);
}

#define CHECK_REFUSED(field, value, status, words)                                                 \
    do {                                                                                           \
        call spoiled = valid;                                                                      \
        spoiled.field = value;                                                                     \
        CHECK_FAILS(make_call(&spoiled), status, words);                                           \
        CHECK_OK(make_call(&valid));                                                               \
    } while (0)

static void a_repeated_row_and_a_plain_vector(void) {
    call given = valid_call(1);
    CHECK_OK(make_call(&given));
    const int64_t clusters = given.info.n_clusters;
    given.points = shoal_vector(given.points.data, SHOAL_FLOAT64, POINTS);
    CHECK_OK(make_call(&given));
    CHECK(clusters > 1 && given.info.n_clusters == clusters);
    given.points.strides[0] = 0;
    CHECK_OK(make_call(&given));
    CHECK(given.info.n_clusters == 1);
}

static void bad_options(void) {
    call valid = valid_call(2);
    CHECK_REFUSED(options.eps, 0, SHOAL_ERROR_VALUE, "eps is 0;");
    CHECK_REFUSED(options.eps, -1, SHOAL_ERROR_VALUE, "eps is -1;");
    CHECK_REFUSED(options.eps, 9e-151, SHOAL_ERROR_VALUE, "eps is 9e-151;");
    CHECK_REFUSED(options.eps, 2e150, SHOAL_ERROR_VALUE, "eps is 2e+150;");
    CHECK_REFUSED(options.eps, NAN, SHOAL_ERROR_VALUE, "eps is nan;");
    CHECK_REFUSED(options.min_samples, 0, SHOAL_ERROR_VALUE, "min_samples is 0;");
    CHECK_REFUSED(options.min_cluster_size, -3, SHOAL_ERROR_VALUE, "min_cluster_size is -3;");
    CHECK_REFUSED(options.size, 0, SHOAL_ERROR_VALUE, "options->size is 0;");
    CHECK_REFUSED(info.size, 0, SHOAL_ERROR_VALUE, "info->size is 0;");
    valid.options.min_samples = INT64_MAX;
    CHECK_OK(make_call(&valid));
    CHECK(valid.info.n_clusters == 0);
}

static void bad_arrays(void) {
    call valid = valid_call(2);
    CHECK_REFUSED(points.data, NULL, SHOAL_ERROR_VALUE, "points has shape (1500, 2) but its data");
    CHECK_REFUSED(points.dtype, SHOAL_INT64, SHOAL_ERROR_TYPE, "points has dtype int64");
    CHECK_REFUSED(points.dtype, (shoal_dtype)0, SHOAL_ERROR_TYPE, "points has dtype 0");
    CHECK_REFUSED(points.rank, 3, SHOAL_ERROR_VALUE, "points has 3 axes");
    CHECK_REFUSED(points.rank, 9, SHOAL_ERROR_VALUE, "points has 9 axes");
    CHECK_REFUSED(points.shape[0], -1, SHOAL_ERROR_VALUE, "negative");
    CHECK_REFUSED(points.shape[0], (int64_t)1 << 31, SHOAL_ERROR_VALUE, "2147483648 rows");
    CHECK_REFUSED(points.shape[1], INT64_MAX, SHOAL_ERROR_VALUE, "too large");
    CHECK_REFUSED(points.shape[1], 0, SHOAL_ERROR_VALUE, "0 columns");
    CHECK_REFUSED(points.strides[0], INT64_MIN, SHOAL_ERROR_VALUE, "on axis 0");
    CHECK_REFUSED(points.device.type, SHOAL_DEVICE_AUTO, SHOAL_ERROR_VALUE, "device of points");
    CHECK_REFUSED(labels.dtype, SHOAL_INT64, SHOAL_ERROR_TYPE, "labels has dtype int64");
    CHECK_REFUSED(labels.shape[0], 7, SHOAL_ERROR_VALUE, "shape (7); it must have (1500)");
    CHECK_REFUSED(labels.strides[0], 2, SHOAL_ERROR_VALUE, "elements overlap");
    CHECK_REFUSED(labels.data, valid.points.data, SHOAL_ERROR_VALUE, "labels overlaps points");
    if (device.type == SHOAL_DEVICE_CUDA)
        CHECK_REFUSED(points.device, device, SHOAL_ERROR_VALUE, "but its data is not");
}

static void the_first_bad_row_is_named(void) {
    static const double bad_values[] = {NAN, INFINITY, -INFINITY};
    for (int64_t dimensions = 1; dimensions <= 4; dimensions++)
        for (int k = 0; k < COUNT_OF(bad_values); k++) {
            call given = valid_call(dimensions);
            double *values = given.points.data;
            values[1499 * dimensions] = NAN;
            values[1235 * dimensions - 1] = bad_values[k];
            CHECK_FAILS(make_call(&given), SHOAL_ERROR_VALUE, "NaN or infinity in row 1234;");
            values[0] = bad_values[k];
            CHECK_FAILS(make_call(&given), SHOAL_ERROR_VALUE, "NaN or infinity in row 0;");
        }
}

static void structs_from_a_later_release(void) {
    call valid = valid_call(2);
    struct {
        shoal_dbscan_options known;
        int64_t later;
    } options = {.later = 7};
    struct {
        shoal_dbscan_info known;
        int64_t later;
    } info = {{.size = sizeof info}, 7};
    shoal_dbscan_options_init(&options.known, sizeof options);
    CHECK(options.known.min_samples == 5 && options.later == 0);
    options.known.eps = 1;
    CHECK_OK(shoal_dbscan(context, &valid.points, &options.known, &valid.labels, &info.known));
    CHECK(info.known.n_clusters > 0 && info.known.size == sizeof info && info.later == 0);
    options.later = 1;
    CHECK_FAILS(shoal_dbscan(context, &valid.points, &options.known, &valid.labels, NULL),
                SHOAL_ERROR_VALUE, "upgrade the library");
}

/* To and from a GPU these take turns through its pinned buffers, which grow on the way. */
static void long_copies_arrive_whole(void) {
    static const int64_t lengths[] = {(1 << 18) - 1, 1 << 18, 3 << 20, (1 << 18) + 5, 29999999};
    for (int k = 0; k < COUNT_OF(lengths); k++) {
        release_temporaries();
        int32_t *values = temporary((size_t)lengths[k], sizeof *values);
        for (int32_t i = 0; i < lengths[k]; i++)
            values[i] = i + k;
        const shoal_array *back = download(upload(shoal_vector(values, SHOAL_INT32, lengths[k])));
        CHECK(memcmp(back->data, values, sizeof *values * (size_t)lengths[k]) == 0);
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(any_layout_on_any_side),
        TEST(arrays_away_from_the_computing_device),
        TEST(a_repeated_row_and_a_plain_vector),
        TEST(long_copies_arrive_whole),
        TEST(bad_options),
        TEST(bad_arrays),
        TEST(the_first_bad_row_is_named),
        TEST(structs_from_a_later_release),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
