/* The core from within: threads, scratch, buffers and CUDA's errors. It links the static
 * library, and so shares one CUDA runtime with it. */
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/buffer.h"
#include "core/call.h"
#include "core/cgroups.h"
#include "core/cpus.h"
#include "core/instruction_set.h"
#include "support/lender.h"

#ifdef HAS_CUDA
#include <cuda_runtime.h>
#endif

#ifdef __linux__
static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void quotas_are_read_up_the_hierarchy(void) {
    char root[] = "cgroups-XXXXXX";
    const char *const folders[] = {"job", "job/step", "cpu", "cpu/old"};
    const char *const files[][2] = {{"cpu.max", "max 100000\n"},
                                    {"job/cpu.max", "250000 100000\n"},
                                    {"job/step/cpu.max", "800000 100000\n"},
                                    {"cpu/cpu.cfs_quota_us", "-1\n"},
                                    {"cpu/cpu.cfs_period_us", "100000\n"},
                                    {"cpu/old/cpu.cfs_quota_us", "50000\n"},
                                    {"cpu/old/cpu.cfs_period_us", "100000\n"}};
    const struct {
        const char *membership;
        int quota;
    } cases[] = {{"0::/\n", INT_MAX},
                 {"0::/job/step\n", 3},
                 {"0::/job/unseen/below\n", 3},
                 {"5:cpuset:/old\n4:cpu,cpuacct:/\n", INT_MAX},
                 {"5:cpuset:/\n4:cpuacct,cpu:/old\n0::/\n", 1},
                 {"nonsense\n", INT_MAX}};
    CHECK(mkdtemp(root) && chdir(root) == 0);
    for (int k = 0; k < COUNT_OF(folders); k++)
        CHECK(mkdir(folders[k], S_IRWXU) == 0);
    for (int k = 0; k < COUNT_OF(files); k++)
        write_file(files[k][0], files[k][1]);
    for (int k = 0; k < COUNT_OF(cases); k++) {
        describe_case("%s", cases[k].membership);
        write_file("cgroup", cases[k].membership);
        CHECK(shoal_cpu_quota("cgroup", ".") == cases[k].quota);
    }
    CHECK(remove("cgroup") == 0 && shoal_cpu_quota("cgroup", ".") == INT_MAX);
    for (int k = 0; k < COUNT_OF(files); k++)
        CHECK(remove(files[k][0]) == 0);
    for (int k = COUNT_OF(folders) - 1; k >= 0; k--)
        CHECK(remove(folders[k]) == 0);
    CHECK(chdir("..") == 0 && remove(root) == 0);
}

#ifdef __x86_64__
static void the_instruction_set_is_the_one_that_the_compiler_finds(void) {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
    CHECK(best_cpu_build() == (avx512 ? BUILD_AVX512 : avx2 ? BUILD_AVX2 : BUILD_BASELINE));
}
#endif
#endif

static void set_variable(const char *name, const char *value) {
#ifdef _WIN32
    CHECK(_putenv_s(name, value) == 0);
#else
    CHECK(setenv(name, value, true) == 0);
#endif
}

static void the_default_threads_follow_openmp(void) {
    const int cpus = shoal_usable_cpus();
    const struct {
        const char *value;
        int threads;
    } cases[] = {{"1", 1}, {"37,2", 37}, {"99999", 1024}, {"0", cpus}, {"-3", cpus}, {"", cpus}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        set_variable("OMP_NUM_THREADS", cases[k].value);
        CHECK(shoal_default_threads() == cases[k].threads);
    }
}

/* Elsewhere than on Linux it finds none, and the test below checks only the results. */
static int count_threads(void) {
    int count = 0;
#ifdef __linux__
    DIR *tasks = opendir("/proc/self/task");
    CHECK(tasks);
    for (const struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
#endif
    return count;
}

enum { CALLERS = 6, THREADS = 4, VALUES = 1 << 20 };

static void *scan_ones(void *own_context) {
    int32_t *values = calloc(VALUES, sizeof *values);
    CHECK(values);
    const shoal_array all = shoal_vector(values, SHOAL_INT32, VALUES);
    shoal_scan_options options;
    shoal_scan_options_init(&options, sizeof options);
    for (int round = 0; round < 8; round++) {
        for (int k = 0; k < VALUES; k++)
            values[k] = 1;
        CHECK(shoal_scan(own_context, &all, &options, &all) == SHOAL_OK);
        CHECK(values[VALUES - 1] == VALUES);
    }
    free(values);
    return NULL;
}

static void callers_share_the_threads(void) {
    enum { SLACK = CALLERS + 1 }; /* joined threads linger in the list, and TSan has one */
    const int before = count_threads(), cpus = shoal_usable_cpus();
    shoal_context *contexts[CALLERS];
    pthread_t callers[CALLERS];
    for (int k = 0; k < CALLERS; k++) {
        contexts[k] = shoal_context_create();
        CHECK(shoal_context_set_threads(contexts[k], SHOAL_MAX(cpus, THREADS)) == SHOAL_OK);
        CHECK(pthread_create(&callers[k], NULL, scan_ones, contexts[k]) == 0);
    }
    for (int k = 0; k < CALLERS; k++)
        pthread_join(callers[k], NULL);
    CHECK(count_threads() < before + SHOAL_MAX(cpus, THREADS) + SLACK);
    for (int k = 0; k < CALLERS; k++)
        shoal_context_destroy(contexts[k]);
}

static void a_buffer_made_within_a_call_keeps_its_failure(void) {
    const shoal_array like = shoal_vector(NULL, SHOAL_INT32, 4);
    shoal_call_begin(context);
    shoal_fail(context, SHOAL_ERROR_CANCELLED, "the first failure");
    CHECK(!shoal_new_buffer(context, &context->allocator, &like));
    CHECK_FAILS(shoal_call_end(context), SHOAL_ERROR_CANCELLED, "the first failure");
}

static void cluster_a_line(int64_t count) {
    float *points = temporary((size_t)count, sizeof *points);
    for (int64_t k = 0; k < count; k++)
        points[k] = (float)k;
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = 2;
    CHECK_OK(shoal_dbscan(context, upload(shoal_vector(points, SHOAL_FLOAT32, count)), &options,
                          poisoned(shoal_vector(NULL, SHOAL_INT32, count)), NULL));
}

static void smaller_calls_under_a_limit_allocate_nothing(void) {
    lender from;
    start_lending(&from);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, 1 << 24));
    cluster_a_line(5000);
    const int requests = from.requests;
    for (int64_t count = 4000; count <= 5000; count += 250)
        cluster_a_line(count);
    CHECK(from.requests == requests);
    stop_lending(&from);
}

static void a_detector_outlives_the_allocator_of_a_context_that_used_it(void) {
    const int32_t zero = 0;
    const shoal_array one_id = shoal_vector(&zero, SHOAL_INT32, 1);
    const shoal_design design = {{{4, 0, 1, NULL}, {4, 0, 1, NULL}}};
    const shoal_detector_description description = {
        .size = sizeof description, .designs = &design, .n_designs = 1, .modules = &one_id};
    shoal_detector *detector = NULL;
    CHECK(shoal_detector_create(helper, &description, &detector) == SHOAL_OK);
    lender from;
    start_lending(&from);
    CHECK_OK(shoal_reserve_cells(context, 100, detector));
    stop_lending(&from);
    shoal_detector_destroy(detector);
}

#ifdef SHOAL_HAS_ASAN
static void plan_two(scratch_plan *plan, void *opaque) {
    char **arrays = opaque;
    arrays[0] = plan_bytes(plan, SCRATCH_ALIGNMENT);
    arrays[1] = plan_bytes(plan, 3);
}

static void arrays_in_scratch_have_red_zones(void) {
    char *arrays[2];
    shoal_call_begin(context);
    shoal_call_on(context, host);
    CHECK(shoal_reserve_planned(context, plan_two, arrays));
    CHECK(!__asan_region_is_poisoned(arrays[0], SCRATCH_ALIGNMENT) &&
          !__asan_region_is_poisoned(arrays[1], 3));
    CHECK(__asan_address_is_poisoned(arrays[0] + SCRATCH_ALIGNMENT) &&
          __asan_address_is_poisoned(arrays[1] + 3));
    shoal_call_begin(context);
    char *reused = shoal_reserve(context, host, 10);
    CHECK(!__asan_region_is_poisoned(reused, 10) && __asan_address_is_poisoned(reused + 10));
}
#endif

#ifdef HAS_CUDA
static void a_buffer_leaves_the_programs_cuda_error(void) {
    if (device.type != SHOAL_DEVICE_CUDA)
        return;
    CHECK(cudaSetDevice(INT_MAX) == cudaErrorInvalidDevice);
    device_array(shoal_vector(NULL, SHOAL_INT32, 4));
    CHECK(cudaGetLastError() == cudaErrorInvalidDevice);
}
#endif

int main(int argc, char **argv) {
    static const test tests[] = {
#ifdef __linux__
        TEST(quotas_are_read_up_the_hierarchy),
#ifdef __x86_64__
        TEST(the_instruction_set_is_the_one_that_the_compiler_finds),
#endif
#endif
        TEST(the_default_threads_follow_openmp),
        TEST(callers_share_the_threads),
        TEST(a_buffer_made_within_a_call_keeps_its_failure),
        TEST(smaller_calls_under_a_limit_allocate_nothing),
        TEST(a_detector_outlives_the_allocator_of_a_context_that_used_it),
#ifdef SHOAL_HAS_ASAN
        TEST(arrays_in_scratch_have_red_zones),
#endif
#ifdef HAS_CUDA
        TEST(a_buffer_leaves_the_programs_cuda_error),
#endif
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
