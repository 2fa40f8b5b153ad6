/* What the C tests share. A test program takes a device, and optionally the name of one test. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "shoal.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PICK(choices) (choices)[random_below(COUNT_OF(choices))]
#define CHECK(condition) ((condition) ? (void)0 : fail_check(#condition, __FILE__, __LINE__))
#define CHECK_OK(call) check_status(call, SHOAL_OK, "", __FILE__, __LINE__)
/* The call fails with this status, and the message holds these words. */
#define CHECK_FAILS(call, status, words) check_status(call, status, words, __FILE__, __LINE__)

typedef struct test {
    const char *name;
    void (*run)(void);
} test;

enum { POISON = 0x5a };

#define TEST(function) {#function, function}

/* Each test gets a new context on the device under test. */
extern shoal_context *context;
extern shoal_context *helper; /* keeps the tests' own arrays out of the context under test */
extern shoal_device device;
extern const shoal_device host;

int run_tests(int argc, char **argv, const test *tests, int count);
_Noreturn void fail_check(const char *condition, const char *file, int line);
void check_status(shoal_status status, shoal_status expected, const char *words, const char *file,
                  int line);

/* Names the case at hand, for the report if a check fails. */
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Whether to run the next of many random cases. With SHOAL_TEST_STRIDE=k, for slow tools, it is
 * every k-th one. */
bool case_is_due(void);

/* Zeroed host memory, and arrays on the device under test. They last until the test or
 * release_temporaries ends them. */
void *temporary(size_t count, size_t size);
const shoal_array *device_array(shoal_array like);
const shoal_array *upload(shoal_array source);
const shoal_array *download(const shoal_array *source); /* packed, on the host */
/* An output on the device that is full of POISON bytes. */
const shoal_array *poisoned(shoal_array like);
void release_temporaries(void);

/* The same sequence in every run, unless SHOAL_TEST_SEED names another. */
uint64_t random_bits(void);
int64_t random_below(int64_t limit);
/* From 1 to `most`, and often just a handful. */
int64_t random_count(int64_t most);
double random_uniform(double low, double high);
