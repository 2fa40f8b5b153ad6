/* Sorting one row in place, by all lanes of a warp. */
#pragma once

#include "primitives/launch.h"

SHOAL_FN void order_pair(void *values, bool wide, int64_t low, int64_t high) {
    if (wide) {
        int64_t *row = (int64_t *)values;
        const int64_t a = row[low], b = row[high];
        row[low] = SHOAL_MIN(a, b);
        row[high] = SHOAL_MAX(a, b);
    } else {
        int32_t *row = (int32_t *)values;
        const int32_t a = row[low], b = row[high];
        row[low] = SHOAL_MIN(a, b);
        row[high] = SHOAL_MAX(a, b);
    }
}

/* Of int32, or of int64 if `wide`: a bitonic network in which every comparison ascends, so that a
 * missing end needs no padding. */
SHOAL_FN void sort_by_network(void *values, bool wide, int64_t count) {
    for (int64_t size = 2; size / 2 < count; size *= 2)
        for (int64_t step = size / 2; step > 0 && item_goes_on(count); step /= 2) {
            for (int64_t k = own_lane(); k < count; k += LANES) {
                const int64_t low = 2 * k - (k & (step - 1));
                const int64_t high = low ^ (2 * step == size ? size - 1 : step);
                if (low >= count)
                    break;
                if (high < count)
                    order_pair(values, wide, low, high);
            }
            gather_lanes();
        }
}

SHOAL_FN void sort_row(int32_t *values, int64_t count) {
    enum { SHORT_ROW = LANES == 1 ? 48 : 0 }; /* for one lane, insertion is quicker up to here */
    if (count > SHORT_ROW) {
        sort_by_network(values, false, count);
        return;
    }
    for (int64_t next = 1; next < count; next++) {
        int32_t moving = values[next];
        for (int64_t k = 0; k < next; k++) {
            const int32_t other = values[k];
            values[k] = SHOAL_MIN(other, moving);
            moving = SHOAL_MAX(other, moving);
        }
        values[next] = moving;
    }
}
