/* The kernels that prepare any search. */
#pragma once

#include "neighbors/walk/search.h"

enum { TRIAL_QUERIES = 128 };

typedef struct aim_state {
    search_state search;
    int32_t *homes, *sort_keys, *places;
} aim_state;

typedef struct walk_kernels {
    shoal_kernel *find_home, *key_by_home, *pick_trial_query; /* of an aim_state */
    shoal_kernel *try_radius;
} walk_kernels;

DECLARE_KERNELS(walk_kernels)
