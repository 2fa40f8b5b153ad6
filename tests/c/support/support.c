#include "support/support.h"

#include <stdarg.h>

enum { MAX_TEMPORARIES = 1024 };

shoal_context *context, *helper;
shoal_device device;
const shoal_device host = {SHOAL_DEVICE_CPU, 0};

static const char *test_name = "";
static char case_name[256];
static shoal_buffer *temporaries[MAX_TEMPORARIES];
static int temporary_count;
static uint64_t random_state;

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(case_name, sizeof case_name, format, arguments);
    va_end(arguments);
}

bool case_is_due(void) {
    static long cases;
    const char *given = getenv("SHOAL_TEST_STRIDE");
    const long stride = given ? strtol(given, NULL, 10) : 1;
    CHECK(stride >= 1);
    return cases++ % stride == 0;
}

void fail_check(const char *condition, const char *file, int line) {
    printf("%s:%d: %s failed: %s\n  %s\n", file, line, test_name, condition, case_name);
    (void)fflush(stdout);
    _Exit(EXIT_FAILURE);
}

void check_status(shoal_status status, shoal_status expected, const char *words, const char *file,
                  int line) {
    const char *message = shoal_context_error(context);
    if (status == expected && strstr(message, words))
        return;
    printf("status %d, '%s'; expected %d, '%s'\n", status, message, expected, words);
    fail_check("the status and message", file, line);
}

static const shoal_array *array_on(shoal_device where, shoal_array like) {
    like.device = where;
    CHECK(temporary_count < MAX_TEMPORARIES);
    CHECK(shoal_buffer_create(helper, &like, &temporaries[temporary_count]) == SHOAL_OK);
    return shoal_buffer_array(temporaries[temporary_count++]);
}

void *temporary(size_t count, size_t size) {
    const size_t bytes = count * size;
    return memset(array_on(host, shoal_vector(NULL, SHOAL_UINT8, (int64_t)bytes))->data, 0, bytes);
}

const shoal_array *device_array(shoal_array like) {
    return array_on(device, like);
}

const shoal_array *upload(shoal_array source) {
    const shoal_array *copy = device_array(source);
    CHECK(shoal_copy(helper, &source, copy) == SHOAL_OK);
    return copy;
}

const shoal_array *download(const shoal_array *source) {
    const shoal_array *copy = array_on(host, *source);
    CHECK(shoal_copy(helper, source, copy) == SHOAL_OK);
    return copy;
}

const shoal_array *poisoned(shoal_array like) {
    const shoal_array *bytes = array_on(host, like);
    memset(bytes->data, POISON, (size_t)(bytes->shape[0] * bytes->strides[0]));
    return upload(*bytes);
}

void release_temporaries(void) {
    while (temporary_count > 0)
        shoal_buffer_destroy(temporaries[--temporary_count]);
}

/* A 64-bit linear congruential generator, of which only the good, high half is used. */
static uint32_t next_word(void) {
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(random_state >> 32);
}

uint64_t random_bits(void) {
    const uint64_t high = next_word();
    return high << 32 | next_word();
}

int64_t random_below(int64_t limit) {
    return (int64_t)(random_bits() % (uint64_t)limit);
}

int64_t random_count(int64_t most) {
    enum { HANDFUL = 12 };
    return 1 + random_below(most > HANDFUL && random_below(6) == 0 ? HANDFUL : most);
}

double random_uniform(double low, double high) {
    return low + (high - low) * (double)(random_bits() >> 11) * 0x1p-53;
}

int run_tests(int argc, char **argv, const test *tests, int count) {
    CHECK(argc >= 2 && shoal_device_parse(argv[1], &device) == SHOAL_OK);
    helper = shoal_context_create();
    const char *seed = getenv("SHOAL_TEST_SEED");
    int passed = 0;
    for (int k = 0; k < count; k++) {
        if (argc > 2 && strcmp(argv[2], tests[k].name) != 0)
            continue;
        test_name = tests[k].name;
        case_name[0] = '\0';
        random_state = seed ? strtoull(seed, NULL, 10) : 1;
        context = shoal_context_create();
        CHECK_OK(shoal_context_set_device(context, device));
        tests[k].run();
        release_temporaries();
        shoal_context_destroy(context);
        passed++;
    }
    shoal_context_destroy(helper);
    CHECK(passed > 0);
    printf("%d passed, 0 failed\n", passed);
    return EXIT_SUCCESS;
}
