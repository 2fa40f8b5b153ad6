/* Every computing call under failing allocations, cancellation, memory limits and bad arguments. */
#include "core/context.h"
#include "faults/fault_support.h"
#include "support/lender.h"

/* More than one thread's share of a loop, and enough for auto to take a GPU at one thread. */
enum { ITEMS = 1200, ITEMS_FOR_GPU = 30000, EAGER_CANCELLATIONS = 40 };

#define FOR_CALLS(name)                                                                            \
    for (const sample_call *(name) = sample_calls; (name) < sample_calls + sample_call_count;      \
         (name)++)

/* For tests with many cases of each call. A GPU's sanitizer is so slow that it samples both. */
#define FOR_SAMPLED_CALLS(name)                                                                    \
    FOR_CALLS (name)                                                                               \
        if (device.type == SHOAL_DEVICE_CPU || case_is_due())

static attempt plainly(const sample_call *call, twist layout) {
    return make_call(call, layout, EVERY_ARGUMENT);
}

static attempt undisturbed(const sample_call *call, twist layout) {
    describe_case("%s, undisturbed in layout %d", call->name, layout);
    const attempt found = plainly(call, layout);
    CHECK_OK(found.status);
    return found;
}

static void check_same(attempt found, attempt expected) {
    CHECK_OK(found.status);
    CHECK(found.digest == expected.digest);
}

/* The layout in which a call copies all its arrays through scratch, if it can. */
static twist staged_layout(const sample_call *call) {
    if (call->kind == ASYNCHRONOUS)
        return AS_GIVEN;
    return device.type == SHOAL_DEVICE_CUDA ? ON_HOST : MISALIGNED;
}

static int count_allocations(const sample_call *call, twist layout) {
    lender from;
    start_lending(&from);
    undisturbed(call, layout);
    stop_lending(&from);
    return from.requests;
}

static bool may_work_in_parts(const sample_call *call) {
    return strncmp(call->name, "dbscan ", strlen("dbscan ")) == 0;
}

static void fail_each_allocation(const sample_call *call, twist layout) {
    const attempt expected = undisturbed(call, layout);
    for (int failing = count_allocations(call, layout); failing > 0; failing--) {
        if (!case_is_due())
            continue;
        describe_case("%s in layout %d, allocation %d", call->name, layout, failing);
        lender from;
        start_lending(&from);
        from.failing_request = failing;
        const attempt found = plainly(call, layout);
        if (found.status == SHOAL_OK && from.refused_on == SHOAL_DEVICE_CUDA &&
            may_work_in_parts(call))
            check_same(found, expected);
        else
            CHECK_FAILS(found.status, SHOAL_ERROR_MEMORY, " bytes");
        CHECK(from.bytes_out == shoal_context_scratch_bytes(context));
        check_same(plainly(call, layout), expected);
        stop_lending(&from);
    }
}

static void each_allocation_may_fail(void) {
    prepare_samples(ITEMS);
    FOR_SAMPLED_CALLS (call) {
        fail_each_allocation(call, AS_GIVEN);
        fail_each_allocation(call, staged_layout(call));
    }
}

typedef struct watcher {
    int reports, cancelling_report;
    double fraction;
} watcher;

static bool watch(void *user, const char *phase, double fraction) {
    watcher *seen = user;
    CHECK(phase[0] != '\0' && fraction >= seen->fraction && fraction <= 1);
    seen->fraction = fraction;
    return ++seen->reports != seen->cancelling_report;
}

static void cancel_at_reports(const sample_call *call, twist layout, int most) {
    watcher seen = {0};
    lender from;
    start_lending(&from);
    CHECK_OK(shoal_context_set_progress(context, NULL, NULL));
    const attempt expected = undisturbed(call, layout);
    CHECK_OK(shoal_context_set_progress(context, watch, &seen));
    check_same(plainly(call, layout), expected);
    CHECK(seen.reports > 0 || call->kind == ASYNCHRONOUS);
    const int step = seen.reports / most + 1;
    for (int report = seen.reports - (int)random_below(step); report > 0; report -= step) {
        if (!case_is_due())
            continue;
        describe_case("%s in layout %d, report %d", call->name, layout, report);
        shoal_context_release_memory(context); /* or the last run's work would still be there */
        seen = (watcher){.cancelling_report = report};
        const attempt found = plainly(call, layout);
        if (seen.reports < report) { /* some reports go by the clock */
            check_same(found, expected);
            continue;
        }
        CHECK_FAILS(found.status, SHOAL_ERROR_CANCELLED, "cancelled");
        CHECK(seen.reports == report && from.bytes_out == shoal_context_scratch_bytes(context));
        seen = (watcher){0};
        check_same(plainly(call, layout), expected);
    }
    CHECK_OK(shoal_context_set_progress(context, NULL, NULL));
    stop_lending(&from);
}

static void each_report_may_cancel(void) {
    prepare_samples(ITEMS);
    FOR_SAMPLED_CALLS (call)
        cancel_at_reports(call, staged_layout(call), INT32_MAX);
}

static void a_loop_may_be_cancelled_midway(void) {
    prepare_samples(ITEMS);
    context->hooks.reports_eagerly = true;
    FOR_SAMPLED_CALLS (call)
        cancel_at_reports(call, AS_GIVEN, EAGER_CANCELLATIONS);
}

/* Cancels once a hundred reports in a row have come from the same item. */
static bool watch_for_standstill(void *user, const char *phase, double fraction) {
    watcher *seen = user;
    const bool is_last_phase = strcmp(phase, "fill") == 0 || strcmp(phase, "nearest") == 0;
    seen->reports = is_last_phase && fraction == seen->fraction ? seen->reports + 1 : 0;
    seen->fraction = fraction;
    return seen->reports < 100;
}

static void one_long_item_may_be_cancelled(void) {
    enum { COUNT = 70000 };
    float *line = temporary(COUNT, sizeof *line);
    for (int k = 0; k < COUNT; k++)
        line[k] = (float)random_uniform(0, 1);
    const shoal_array points = shoal_vector(line, SHOAL_FLOAT32, COUNT),
                      query = shoal_vector(line, SHOAL_FLOAT32, 1),
                      offsets = shoal_vector(temporary(2, sizeof(int64_t)), SHOAL_INT64, 2);
    context->hooks.reports_eagerly = true;
    CHECK_OK(shoal_context_set_device(context, host));
    CHECK_OK(shoal_context_set_threads(context, 1));
    CHECK_OK(shoal_context_set_progress(context, watch_for_standstill, &(watcher){0}));
    const shoal_radius_options whole_line = {sizeof whole_line, 2, &query, .max_neighbors = COUNT};
    shoal_buffer *row = NULL;
    CHECK_FAILS(shoal_radius_graph(context, &points, &whole_line, &offsets, &row, NULL, NULL),
                SHOAL_ERROR_CANCELLED, "fill");
    const shoal_k_options furthest = {sizeof furthest, .k = COUNT};
    shoal_eps_info info = {.size = sizeof info};
    CHECK_FAILS(shoal_suggest_eps(context, &points, &furthest, NULL, &info), SHOAL_ERROR_CANCELLED,
                "nearest");
}

static size_t need_in_message(void) {
    const char *message = shoal_context_error(context);
    const char *words = strstr(message, "needs at least ");
    words = words ? words : strstr(message, "edges, whose ");
    CHECK(words != NULL);
    return strtoull(words + strcspn(words, "0123456789"), NULL, 10);
}

static attempt under_limit(const sample_call *call, size_t limit) {
    describe_case("%s under a limit of %zu", call->name, limit);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, limit));
    return plainly(call, AS_GIVEN);
}

/* Granting each need that is named ends at the least limit under which the call runs. */
static size_t least_limit(const sample_call *call, attempt expected) {
    shoal_context_release_memory(context);
    size_t limit = 0;
    attempt found;
    while ((found = under_limit(call, limit)).status != SHOAL_OK) {
        CHECK(found.status == SHOAL_ERROR_MEMORY && need_in_message() > limit);
        limit = need_in_message();
    }
    check_same(found, expected);
    return limit;
}

static void a_memory_limit_names_the_need(void) {
    prepare_samples(ITEMS);
    FOR_CALLS (call) {
        if (!case_is_due())
            continue;
        const attempt expected = under_limit(call, SIZE_MAX);
        const size_t limit = least_limit(call, expected);
        CHECK(device.type == SHOAL_DEVICE_CUDA || shoal_context_scratch_bytes(context) <= limit);
        shoal_context_release_memory(context);
        if (limit == 0)
            continue;
        const attempt below = under_limit(call, limit - 1);
        if (below.status == SHOAL_OK && may_work_in_parts(call))
            check_same(below, expected);
        else
            CHECK(below.status == SHOAL_ERROR_MEMORY && need_in_message() == limit);
    }
}

/* Blocks that are left from other calls must not make the same limit too low. */
static void a_limit_that_was_enough_stays_enough(void) {
    prepare_samples(ITEMS);
    FOR_CALLS (call) {
        if (call->kind == ASYNCHRONOUS || !case_is_due())
            continue;
        const attempt expected = under_limit(call, SIZE_MAX);
        const size_t limit = least_limit(call, expected);
        FOR_CALLS (other) {
            if (other->kind == ASYNCHRONOUS || random_below(8) > 0)
                continue;
            under_limit(other, limit);
            check_same(under_limit(call, limit), expected);
        }
    }
}

static void check_twist(const sample_call *call, twist how, int argument, attempt expected) {
    describe_case("%s, twist %d of argument %d", call->name, how, argument);
    const attempt found = make_call(call, how, argument);
    /* An asynchronous call refuses what it would have to copy. */
    if (call->kind == ASYNCHRONOUS && found.status == SHOAL_ERROR_VALUE && how >= ON_HOST &&
        how <= BACKWARDS) {
        CHECK_FAILS(found.status, SHOAL_ERROR_VALUE, "asynchronous");
    } else if (found.expected == REFUSAL) {
        CHECK(found.status == SHOAL_ERROR_VALUE);
    } else if (found.expected == SOME_RESULT) {
        if (!strstr(shoal_context_error(context), "NaN")) /* the holes need their space */
            CHECK_OK(found.status);
    } else if (found.expected == SAME_AS_WRITTEN_OUT) {
        const attempt packed = make_call(call, WRITTEN_OUT, argument);
        CHECK(found.status == packed.status);
        CHECK(found.status == SHOAL_OK ? found.digest == packed.digest
                                       : found.status == SHOAL_ERROR_VALUE);
    } else {
        check_same(found, expected);
    }
}

static void twist_each_argument(twist first, twist last) {
    FOR_SAMPLED_CALLS (call) {
        const attempt expected = undisturbed(call, AS_GIVEN);
        for (int argument = 0; argument < expected.arguments; argument++)
            for (twist how = first; how <= last; how++)
                if (case_is_due())
                    check_twist(call, how, argument, expected);
        check_same(undisturbed(call, AS_GIVEN), expected);
    }
}

static void each_pointer_may_be_null(void) {
    prepare_samples(ITEMS);
    twist_each_argument(ABSENT, ABSENT);
}

static void each_array_may_have_any_layout(void) {
    prepare_samples(ITEMS / 4);
    twist_each_argument(ON_HOST, ZERO_STRIDE);
}

static void each_malformed_array_is_refused(void) {
    prepare_samples(ITEMS / 4);
    twist_each_argument(NO_DATA, HUGE_STRIDE);
}

static void each_struct_may_be_of_another_release(void) {
    prepare_samples(ITEMS / 4);
    twist_each_argument(NO_SIZE, NEWER_IN_USE);
}

/* ---- A full GPU ---- */

static const shoal_device automatic = {SHOAL_DEVICE_AUTO, 0};

static bool has_warning(void) {
    return shoal_context_warning(context)[0] != '\0';
}

static void check_left_gpu(attempt found, attempt on_cpu, const lender *from) {
    check_same(found, on_cpu);
    CHECK(strstr(shoal_context_warning(context), "the CPU does the work") != NULL);
    for (int k = 0; k < MAX_LOANS; k++)
        CHECK(!from->loans[k] || shoal_buffer_array(from->loans[k])->device.type == host.type);
}

static void fill_gpu_at_each_allocation(const sample_call *call, attempt on_cpu) {
    int fallbacks = 0;
    const int allocations = count_allocations(call, ON_HOST);
    CHECK(!has_warning());
    for (int failing = 1; failing <= allocations; failing++) {
        describe_case("%s under auto, allocation %d", call->name, failing);
        lender from;
        start_lending(&from);
        from.failing_request = failing;
        const attempt found = plainly(call, ON_HOST);
        if (from.refused_on == SHOAL_DEVICE_CUDA) {
            check_left_gpu(found, on_cpu, &from);
            fallbacks++;
        } else {
            CHECK_FAILS(found.status, SHOAL_ERROR_MEMORY, "host");
            CHECK(!has_warning());
        }
        stop_lending(&from);
    }
    CHECK(fallbacks > 0);
}

static void fill_gpu_by_its_limit(const sample_call *call, attempt on_cpu) {
    describe_case("%s under auto and a limit", call->name);
    lender from;
    watcher seen = {0};
    start_lending(&from);
    CHECK_OK(shoal_context_set_memory_limit(context, SHOAL_DEVICE_CUDA, 20 * ITEMS_FOR_GPU));
    CHECK_OK(shoal_context_set_progress(context, watch, &seen));
    check_left_gpu(plainly(call, ON_HOST), on_cpu, &from);
    CHECK_OK(shoal_context_set_progress(context, NULL, NULL));

    /* The GPU is no longer auto's own choice if the arrays are there, or if it is asked for. */
    CHECK_OK(shoal_context_set_memory_limit(context, SHOAL_DEVICE_CUDA, 0));
    CHECK_FAILS(plainly(call, AS_GIVEN).status, SHOAL_ERROR_MEMORY, "GPU");
    CHECK_OK(shoal_context_set_device(context, device));
    CHECK_FAILS(plainly(call, ON_HOST).status, SHOAL_ERROR_MEMORY, "GPU");
    CHECK(!has_warning());
    CHECK_OK(shoal_context_set_memory_limit(context, SHOAL_DEVICE_CUDA, SIZE_MAX));
    stop_lending(&from);
}

static void auto_leaves_a_full_gpu(void) {
    prepare_samples(ITEMS_FOR_GPU);
    CHECK_OK(shoal_context_set_threads(context, 1));
    FOR_CALLS (call) {
        if (call->kind != MAY_PICK_GPU || !case_is_due())
            continue;
        CHECK_OK(shoal_context_set_device(context, device));
        undisturbed(call, ON_HOST); /* auto takes a GPU for so little only once it is awake */
        CHECK_OK(shoal_context_set_device(context, host));
        const attempt on_cpu = undisturbed(call, ON_HOST);
        CHECK_OK(shoal_context_set_device(context, automatic));
        fill_gpu_at_each_allocation(call, on_cpu);
        fill_gpu_by_its_limit(call, on_cpu);
    }
}

/* Refusing 2 leaves one block and no cooperation at all. */
static void cooperative_launches_may_be_refused(void) {
    prepare_samples(ITEMS_FOR_GPU);
    FOR_CALLS (call) {
        if (!case_is_due())
            continue;
        context->hooks.refused_blocks = 0;
        const attempt expected = undisturbed(call, AS_GIVEN);
        for (int blocks = 2; blocks <= 8; blocks *= 4) {
            describe_case("%s without %d blocks", call->name, blocks);
            context->hooks.refused_blocks = blocks;
            check_same(plainly(call, AS_GIVEN), expected);
        }
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(each_allocation_may_fail),
        TEST(each_report_may_cancel),
        TEST(a_loop_may_be_cancelled_midway),
        TEST(one_long_item_may_be_cancelled),
        TEST(a_memory_limit_names_the_need),
        TEST(a_limit_that_was_enough_stays_enough),
        TEST(each_pointer_may_be_null),
        TEST(each_array_may_have_any_layout),
        TEST(each_malformed_array_is_refused),
        TEST(each_struct_may_be_of_another_release),
        TEST(cooperative_launches_may_be_refused),
        TEST(auto_leaves_a_full_gpu),
    };
    enum { GPU_TESTS = 2 }; /* the last ones */
    const bool has_gpu = argc > 1 && strcmp(argv[1], "cpu") != 0;
    return run_tests(argc, argv, tests, COUNT_OF(tests) - (has_gpu ? 0 : GPU_TESTS));
}
