/* Copying between two arrays on one device, whatever their strides and alignment. */
#pragma once

#include "core/portable.h"
#include "shoal.h"

typedef struct strided_copy {
    shoal_array from, to;
    int64_t elements;
    int element_bytes;
} strided_copy;

/* Elements count in row-major order. */
SHOAL_FN void copy_element(const strided_copy *copy, int64_t element) {
    const char *from = (const char *)copy->from.data;
    char *to = (char *)copy->to.data;
    for (int axis = copy->from.rank - 1; axis > 0; axis--) {
        const int64_t index = element % copy->from.shape[axis];
        element /= copy->from.shape[axis];
        from += index * copy->from.strides[axis];
        to += index * copy->to.strides[axis];
    }
    memcpy(to + element * copy->to.strides[0], from + element * copy->from.strides[0],
           (size_t)copy->element_bytes);
}
