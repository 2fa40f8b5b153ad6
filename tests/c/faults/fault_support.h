/* Every computing call on a small valid input, with arguments that a test can twist in turn. */
#pragma once

#include "support/support.h"

typedef enum twist {
    AS_GIVEN,
    ABSENT,
    /* Of arrays */
    ON_HOST,
    MISALIGNED,
    BACKWARDS,
    ZERO_STRIDE,
    WRITTEN_OUT, /* an input has the values that ZERO_STRIDE gives it, but packed */
    NO_DATA,
    NO_AXES,
    TOO_MANY_AXES,
    NEGATIVE_EXTENT,
    HUGE_EXTENT,
    HUGE_STRIDE,
    /* Of structs that begin with their size */
    NO_SIZE,
    TOO_OLD,
    OLDEST,
    NEWER,
    NEWER_IN_USE,
} twist;

typedef enum expectation { SAME_RESULT, SOME_RESULT, SAME_AS_WRITTEN_OUT, REFUSAL } expectation;

enum { EVERY_ARGUMENT = -1 };

/* The second is for calls whose host arrays, if there are enough, auto sends to a GPU. */
typedef enum call_kind { PLAIN_CALL, MAY_PICK_GPU, ASYNCHRONOUS } call_kind;

typedef struct sample_call {
    const char *name;
    shoal_status (*make)(int variant);
    int variant;
    call_kind kind;
} sample_call;

extern const sample_call sample_calls[];
extern const int sample_call_count;

typedef struct attempt {
    shoal_status status;
    uint64_t digest; /* of all that a successful call gave */
    int arguments;
    expectation expected; /* of the twist */
} attempt;

/* Makes the inputs, of this many points, cells and nodes. They last as temporaries do. */
void prepare_samples(int64_t count);
void reserve_argument_memory(size_t bytes);
extern shoal_array host_arguments; /* the bytes in which ON_HOST places them */

/* On the context under test. Arguments are numbered from 0. */
attempt make_call(const sample_call *call, twist how, int argument);

/* For the sample calls: each of these is one argument, placed on the device and twisted. */
typedef enum presence { REQUIRED, OPTIONAL } presence;

void *pointer(const void *given, presence need);
const shoal_array *input(shoal_array values, presence need);
const shoal_array *output(shoal_array like, presence need);
/* An output of which only the first rows are defined. */
const shoal_array *output_head(shoal_array like, presence need, int64_t rows);
shoal_outcome *outcome_on_device(void);
/* `oldest` is the struct's size in the first release that had it. */
void *struct_input(const void *given, size_t size, size_t oldest, presence need);
/* The digest takes its first `plain` bytes. */
void *struct_output(size_t size, size_t oldest, size_t plain, presence need);

/* Add to the digest. The buffer is destroyed, and must be there only if the call succeeded. */
void take_number(int64_t number);
void take_buffer(shoal_buffer *buffer, shoal_status status);
