/* The sets of a union-find, numbered by their lowest item and laid out one after another. */
#pragma once

#include "core/program.h"

enum { NO_SET = -1 };

typedef struct set_lists {
    int32_t *parent;
    int32_t *sizes;  /* under each root. It starts at 0, or below to leave a lone item out. */
    int32_t *places; /* of each item in its set, in no particular order */
    int32_t min_size;
    bitmap_word *roots;   /* of the sets that are large enough */
    bitmap_word *extents; /* each one's size, and the sum of the sizes before it */
    int32_t *labels;
} set_lists;
