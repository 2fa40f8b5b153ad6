/* Allocators that get the stream, and the header's small questions. */
#include "support/support.h"

#ifdef HAS_CUDA
#include <cuda_runtime.h>
#endif

enum { POINTS = 100000, MAX_LOANS = 64, ALIGNMENT = 256 };

typedef struct loan {
    void *memory;
    size_t bytes;
} loan;

typedef struct pool {
    loan loans[MAX_LOANS];
    int requests, held;
    void *expected_stream;
    bool is_empty;
} pool;

static void *new_stream(int number) {
#ifdef HAS_CUDA
    cudaStream_t stream = NULL;
    if (device.type == SHOAL_DEVICE_CUDA) {
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
        return stream;
    }
#endif
    static char stand_ins[2]; /* the CPU only passes a stream on */
    return &stand_ins[number];
}

static loan *loan_of(pool *from, const void *memory) {
    int slot = 0;
    while (slot < MAX_LOANS && from->loans[slot].memory != memory)
        slot++;
    CHECK(slot < MAX_LOANS);
    return &from->loans[slot];
}

static void *allocate(void *user, shoal_device where, size_t bytes, void *stream) {
    pool *from = user;
    CHECK(stream == from->expected_stream);
    if (from->is_empty)
        return NULL;
    void *memory = NULL;
#ifdef HAS_CUDA
    if (where.type == SHOAL_DEVICE_CUDA)
        CHECK(cudaMallocAsync(&memory, bytes, stream) == cudaSuccess);
#endif
    if (where.type == SHOAL_DEVICE_CPU) {
        char *start = temporary(bytes + ALIGNMENT, 1);
        memory = start + ALIGNMENT - (uintptr_t)start % ALIGNMENT;
    }
    *loan_of(from, NULL) = (loan){memory, bytes};
    from->requests++, from->held++;
    return memory;
}

static void release(void *user, shoal_device where, void *memory, size_t bytes, void *stream) {
    pool *from = user;
    loan *given = loan_of(from, memory);
    CHECK(stream == from->expected_stream && bytes == given->bytes);
#ifdef HAS_CUDA
    if (where.type == SHOAL_DEVICE_CUDA)
        CHECK(cudaFreeAsync(memory, stream) == cudaSuccess);
#endif
    (void)where;
    *given = (loan){0};
    from->held--;
}

static void use_pool(shoal_context *user, pool *from, void *stream) {
    *from = (pool){.expected_stream = stream};
    const shoal_stream_allocator hooks = {sizeof hooks, allocate, release, from};
    CHECK(shoal_context_set_stream(user, stream) == SHOAL_OK);
    CHECK(shoal_context_set_stream_allocator(user, &hooks) == SHOAL_OK);
}

static shoal_dbscan_info last_call = {.size = sizeof last_call};

/* Points 1 apart, in runs of ten that are 3 apart. */
static shoal_status cluster_runs(void) {
    float *points = temporary(POINTS, sizeof *points);
    for (int k = 0; k < POINTS; k++)
        points[k] = (float)(k + 2 * (k - k % 10));
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = 1;
    options.min_samples = 2;
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, POINTS));
    const shoal_status status = shoal_dbscan(
        context, upload(shoal_vector(points, SHOAL_FLOAT32, POINTS)), &options, labels, &last_call);
    const int32_t *found = download(labels)->data;
    for (int k = 0; k < POINTS && status == SHOAL_OK; k++)
        CHECK(found[k] == k / 10);
    return status;
}

static void scratch_follows_the_contexts_stream(void) {
    pool from;
    use_pool(context, &from, new_stream(0));
    CHECK_OK(cluster_runs());
    const int requests = from.requests;
    CHECK(requests > 0);
    from.expected_stream = new_stream(1);
    CHECK_OK(shoal_context_set_stream(context, from.expected_stream));
    CHECK_OK(cluster_runs());
    CHECK(from.requests == requests);
    CHECK_OK(shoal_context_set_stream_allocator(context, NULL));
    CHECK(from.held == 0);
    CHECK_OK(cluster_runs());
    CHECK(from.requests == requests);
}

static void a_buffer_keeps_its_allocator_and_its_stream(void) {
    shoal_context *maker = shoal_context_create();
    pool from;
    use_pool(maker, &from, new_stream(0));
    shoal_array like = shoal_vector(NULL, SHOAL_INT32, 100);
    like.device = device;
    shoal_buffer *buffer = NULL;
    CHECK(shoal_buffer_create(maker, &like, &buffer) == SHOAL_OK);
    CHECK(loan_of(&from, shoal_buffer_array(buffer)->data)->bytes == 400);
    CHECK(shoal_context_set_stream(maker, new_stream(1)) == SHOAL_OK);
    shoal_context_destroy(maker);
    CHECK(from.held == 1);
    shoal_buffer_destroy(buffer);
    CHECK(from.held == 0);
}

static void an_empty_pool_is_a_memory_error(void) {
    pool from;
    use_pool(context, &from, new_stream(0));
    from.is_empty = true;
    CHECK_FAILS(cluster_runs(), SHOAL_ERROR_MEMORY, "could not allocate");
    from.is_empty = false;
    CHECK_OK(cluster_runs());
    CHECK_OK(shoal_context_set_allocator(context, NULL));
    CHECK(from.held == 0);
}

static void work_in_parts_passes_the_stream_on(void) {
    pool from;
    use_pool(context, &from, new_stream(0));
    CHECK_OK(cluster_runs());
    const size_t whole = shoal_context_scratch_bytes(context);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, whole / 4 * 3));
    CHECK_OK(cluster_runs());
    CHECK(last_call.n_parts > 1);
    shoal_context_release_memory(context);
    CHECK(from.held == 0);
}

static void a_wrong_allocator_leaves_the_last_one(void) {
    pool from;
    use_pool(context, &from, new_stream(0));
    shoal_stream_allocator hooks = {0, allocate, release, NULL};
    CHECK_FAILS(shoal_context_set_stream_allocator(context, &hooks), SHOAL_ERROR_VALUE,
                "allocator->size is 0");
    hooks = (shoal_stream_allocator){.size = sizeof hooks, .allocate = allocate};
    CHECK_FAILS(shoal_context_set_stream_allocator(context, &hooks), SHOAL_ERROR_VALUE,
                "both allocate and release");
    CHECK(shoal_context_set_stream_allocator(NULL, &hooks) == SHOAL_ERROR_VALUE);
    CHECK_OK(cluster_runs());
    CHECK(from.held > 0);
    shoal_context_release_memory(context);
}

static void an_address_tells_its_device(void) {
    const shoal_array *array = device_array(shoal_vector(NULL, SHOAL_INT32, 100));
    const shoal_device found = shoal_device_of((const int32_t *)array->data + 99);
    CHECK(found.type == device.type && found.index == device.index);
    CHECK(shoal_device_of(&found).type == SHOAL_DEVICE_CPU);
    CHECK(shoal_device_of(NULL).type == SHOAL_DEVICE_CPU);
}

static void statuses_and_the_version_have_names(void) {
#define IS_NAMED(status) (strcmp(shoal_status_name(status), #status) == 0)
    CHECK(IS_NAMED(SHOAL_OK) && IS_NAMED(SHOAL_ERROR_VALUE) && IS_NAMED(SHOAL_ERROR_TYPE) &&
          IS_NAMED(SHOAL_ERROR_MEMORY) && IS_NAMED(SHOAL_ERROR_DEVICE) &&
          IS_NAMED(SHOAL_ERROR_CANCELLED) && IS_NAMED(SHOAL_ERROR_INTERNAL));
    CHECK(strcmp(shoal_status_name((shoal_status)99), "unknown") == 0);
    char version[32];
    (void)snprintf(version, sizeof version, "%d.%d.%d", SHOAL_VERSION_NUMBER / 10000,
                   SHOAL_VERSION_NUMBER / 100 % 100, SHOAL_VERSION_NUMBER % 100);
    CHECK(strcmp(version, shoal_version()) == 0);
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(scratch_follows_the_contexts_stream),
        TEST(a_buffer_keeps_its_allocator_and_its_stream),
        TEST(an_empty_pool_is_a_memory_error),
        TEST(work_in_parts_passes_the_stream_on),
        TEST(a_wrong_allocator_leaves_the_last_one),
        TEST(an_address_tells_its_device),
        TEST(statuses_and_the_version_have_names),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
