/* What a context does: scratch, timing, threads, devices and fork. */
#include <math.h>

/* ThreadSanitizer does not support starting threads in the child of a threaded process. */
#if !defined(_WIN32) && !defined(__SANITIZE_THREAD__)
#define CAN_FORK
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "dbscan/dbscan_support.h"
#include "support/lender.h"

enum { POINTS = 3000 };

typedef struct fixture {
    problem given;
    shoal_array points;
    clustering expected, found;
} fixture;

static fixture new_fixture(int64_t dimensions) {
    problem given = new_problem(POINTS, dimensions, SHOAL_FLOAT32, 1, 4);
    given.min_cluster_size = 6;
    fill_uniform(&given, pow(POINTS * 1.2, 1.0 / (double)dimensions));
    return (fixture){given, host_points(&given), solve_by_brute_force(&given),
                     new_clustering(POINTS)};
}

/* On host arrays. A call that succeeds is checked. */
static shoal_status attempt(fixture *with) {
    const shoal_array labels = shoal_vector(with->found.labels, SHOAL_INT32, POINTS);
    const shoal_array core = shoal_vector(with->found.core, SHOAL_BOOL, POINTS);
    memset(labels.data, 0, sizeof(int32_t) * POINTS);
    shoal_dbscan_options options = options_of(&with->given);
    options.core = &core;
    shoal_dbscan_info info = {.size = sizeof info};
    const shoal_status status = shoal_dbscan(context, &with->points, &options, &labels, &info);
    with->found.clusters = info.n_clusters;
    if (status == SHOAL_OK)
        check_same(&with->given, with->found, with->expected);
    return status;
}

static void a_repeated_call_allocates_nothing(void) {
    for (int64_t dimensions = 3; dimensions <= 4; dimensions++) {
        fixture with = new_fixture(dimensions);
        lender from;
        start_lending(&from);
        CHECK_OK(attempt(&with));
        const int requests = from.requests;
        CHECK(requests > 0 && from.bytes_out == shoal_context_scratch_bytes(context));
        CHECK_OK(attempt(&with));
        CHECK(from.requests == requests);
        stop_lending(&from);
    }
}

static void phases_are_timed_on_request(void) {
    fixture with = new_fixture(2);
    const shoal_phase *phases = NULL;
    CHECK_OK(attempt(&with));
    CHECK(shoal_context_phases(context, &phases) == 0);
    CHECK_OK(shoal_context_set_timing(context, true));
    CHECK_OK(attempt(&with));
    const int count = shoal_context_phases(context, &phases);
    CHECK(count > 1);
    for (int k = 0; k < count; k++)
        CHECK(phases[k].name[0] != '\0' && phases[k].seconds > 0);
}

static void labels_do_not_depend_on_threads_or_device(void) {
    static const int threads[] = {2, 3, 16};
    for (int64_t dimensions = 2; dimensions <= 3; dimensions++) {
        const problem given = new_problem(300000, dimensions, SHOAL_FLOAT32, 1, 8 - 2 * dimensions);
        fill_uniform(&given, pow(300000 * 1.2, 1.0 / (double)dimensions));
        const clustering expected = solve(&given);
        CHECK(expected.clusters > 1000);
        const shoal_device under_test = device;
        device = host;
        CHECK_OK(shoal_context_set_device(context, device));
        for (int k = 0; k < COUNT_OF(threads); k++) {
            CHECK_OK(shoal_context_set_threads(context, threads[k]));
            check_same(&given, solve(&given), expected);
        }
        device = under_test;
        CHECK_OK(shoal_context_set_device(context, device));
    }
    CHECK_FAILS(shoal_context_set_threads(context, -1), SHOAL_ERROR_VALUE, "threads is -1");
}

static void devices_by_name(void) {
    static const char *const wrong[] = {"", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cpu:0"};
    shoal_device parsed;
    for (int k = 0; k < COUNT_OF(wrong); k++)
        CHECK(shoal_device_parse(wrong[k], &parsed) == SHOAL_ERROR_VALUE);
    CHECK(shoal_device_parse("cuda:99", &parsed) == SHOAL_OK);
    CHECK(parsed.type == SHOAL_DEVICE_CUDA && parsed.index == 99);
    CHECK_FAILS(shoal_context_set_device(context, parsed), SHOAL_ERROR_DEVICE, "cuda:99");
}

static void auto_follows_the_arrays(void) {
    const problem given = new_problem(100, 2, SHOAL_FLOAT32, 1, 3);
    const shoal_array points = host_points(&given);
    const shoal_array labels = shoal_vector(new_clustering(100).labels, SHOAL_INT32, 100);
    const shoal_dbscan_options options = options_of(&given);
    shoal_dbscan_info info = {.size = sizeof info};
    CHECK_OK(shoal_context_set_device(context, (shoal_device){SHOAL_DEVICE_AUTO, 0}));
    CHECK_OK(shoal_dbscan(context, upload(points), &options, upload(labels), &info));
    CHECK(info.device.type == device.type);
    CHECK_OK(shoal_dbscan(context, &points, &options, &labels, &info));
    CHECK(info.device.type == SHOAL_DEVICE_CPU);
}

#ifdef CAN_FORK
static void a_forked_child_goes_on(void) {
    fixture with = new_fixture(2);
    CHECK_OK(shoal_context_set_threads(context, 3));
    CHECK_OK(attempt(&with));
    const pid_t child = fork();
    if (child == 0) {
        if (device.type == SHOAL_DEVICE_CUDA)
            CHECK_FAILS(attempt(&with), SHOAL_ERROR_DEVICE, "forked");
        CHECK_OK(shoal_context_set_device(context, (shoal_device){SHOAL_DEVICE_AUTO, 0}));
        CHECK_OK(attempt(&with));
        shoal_context_destroy(context);
        _exit(EXIT_SUCCESS);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_OK(attempt(&with));
}
#endif

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(a_repeated_call_allocates_nothing),
        TEST(phases_are_timed_on_request),
        TEST(labels_do_not_depend_on_threads_or_device),
        TEST(devices_by_name),
        TEST(auto_follows_the_arrays),
#ifdef CAN_FORK
        TEST(a_forked_child_goes_on),
#endif
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
