/* The inside of an index. */
#pragma once

#include "neighbors/tree/tree.h"
#include "space/space.h"

enum { MAX_INDEX_BUFFERS = 16 };

struct shoal_index {
    shoal_array points, groups; /* as they were given */
    point_space space;          /* open, but without the arrays that were given for it */
    point_tree tree;            /* whose count is 0 if no point is usable */
    shoal_buffer *buffers[MAX_INDEX_BUFFERS];
    int buffer_count;
};
