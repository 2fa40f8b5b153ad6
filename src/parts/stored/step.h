/* What the steps of parts/stored/stored.h share. */
#pragma once

#include "parts/parts.h"
#include "parts/stored/stored.h"
#include "primitives/sort/sort.h"

enum { ANY_LENGTH = -1 };

/* Checks that an earlier step could have given this: packed, on the host, and of this dtype and
 * length. A width of 0 is a vector. */
bool shoal_check_stored(shoal_context *context, const char *name, const shoal_array *array,
                        shoal_dtype dtype, int64_t length, int64_t width);

/* Checks the points and their options. */
bool shoal_pose_stored(shoal_context *context, const stored_points *given, whole_problem *whole);
weight_extent shoal_join_extents(const shoal_array *extents);

/* In place of any of that name from an earlier attempt. NULL if the call has failed. */
void *shoal_new_result(shoal_context *context, stored_results *results, const char *name,
                       shoal_array like);

static inline int64_t *new_int64s(shoal_context *context, stored_results *results, const char *name,
                                  int64_t count) {
    return shoal_new_result(context, results, name, shoal_vector(NULL, SHOAL_INT64, count));
}

/* Room to sort so many rows, and sorting them: keys[0] then has the rows, ascending, and values[0]
 * their former places. Both return whether to go on. */
bool shoal_reserve_row_sort(shoal_context *context, sort_job *sort, int32_t count);
bool shoal_sort_rows(shoal_context *context, sort_job *sort, const int64_t *rows);

/* The first place in ascending values that has at least `wanted`. */
static inline int64_t first_at_least(const int64_t *values, int64_t count, int64_t wanted) {
    int64_t first = 0;
    while (count > 0) {
        const int64_t half = count / 2;
        const bool is_beyond = values[first + half] < wanted;
        first += is_beyond ? count - half : 0;
        count = half;
    }
    return first;
}

/* As flip_border, for a root. */
static inline int64_t flip_root(int64_t root) {
    return -2 - root;
}
