/* Checking the caller's arrays, and reasoning about their layout. */
#pragma once

#include "core/portable.h"
#include "shoal.h"

SHOAL_BEGIN_C

size_t shoal_dtype_bytes(shoal_dtype dtype);
const char *shoal_dtype_name(shoal_dtype dtype);

/* Checks the dtype, rank, shape and device, but not the data or strides. */
bool shoal_check_description(shoal_context *context, const char *name, const shoal_array *array);

/* Checks that the view is well formed, and notes its GPU, if any, as the call's. */
bool shoal_check_input(shoal_context *context, const char *name, const shoal_array *array);

/* The same, and that it has the dtype and shape of `like` and no two elements in one place. */
bool shoal_check_output(shoal_context *context, const char *name, const shoal_array *array,
                        const shoal_array *like);

bool shoal_check_apart(shoal_context *context, const char *output_name, const shoal_array *output,
                       const char *other_name, const shoal_array *other);

typedef enum number_kind { INTEGERS, FLOATS, REAL_NUMBERS } number_kind;

/* An input vector of this length. */
bool shoal_check_column(shoal_context *context, const char *name, const shoal_array *array,
                        int64_t length, number_kind kind);

/* An output vector of this dtype and any length. */
bool shoal_check_room(shoal_context *context, const char *name, const shoal_array *array,
                      shoal_dtype dtype);

enum { MAX_NAMED_ARRAYS = 32 };

typedef struct named_array {
    const char *name;
    const shoal_array *array; /* NULL if it was not given */
} named_array;

/* The first `outputs` of these checked arrays must each be apart from all the others. */
bool shoal_check_all_apart(shoal_context *context, const named_array *arrays, int count,
                           int outputs);

typedef struct shape_text {
    char text[SHOAL_MAX_RANK * 24];
} shape_text;

shape_text shoal_describe_shape(const shoal_array *array);
bool shoal_same_shape(const shoal_array *a, const shoal_array *b);
bool shoal_same_view(const shoal_array *a, const shoal_array *b);
int64_t shoal_element_count(const shoal_array *array);
size_t shoal_packed_bytes(const shoal_array *array);
bool shoal_is_aligned(const shoal_array *array);

/* Row-major with no gaps. */
bool shoal_is_packed(const shoal_array *array);

/* A packed view with the dtype and shape of `like`. */
shoal_array shoal_packed_like(const shoal_array *like, void *data, shoal_device device);

shoal_array shoal_rows_of(const shoal_array *array, int64_t first, int64_t count);
shoal_array shoal_transposed(const shoal_array *matrix);

SHOAL_END_C
