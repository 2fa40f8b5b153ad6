/* Reading stretches of the caller's columns in vectors. A bool says whether all values are valid.
 */
#pragma once

#include "cells/read.h"

/* Runs `statement` on `typed`, a copy of the column whose dtype and stride are constants if they
 * are usual ones, so that its loops are vectorised. */
#define WITH_USUAL_TYPE(values, name, type, statement)                                             \
    if ((values).dtype == (name) && (values).stride == sizeof(type)) {                             \
        const column typed = {(values).data, sizeof(type), name};                                  \
        statement;                                                                                 \
    } else if ((values).dtype == (name)) {                                                         \
        const column typed = {(values).data, (values).stride, name};                               \
        statement;                                                                                 \
    } else
#define WITH_ANY_TYPE(values, statement)                                                           \
    WITH_USUAL_TYPE(values, SHOAL_INT32, int32_t, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_UINT32, uint32_t, statement)                                     \
    WITH_USUAL_TYPE(values, SHOAL_INT64, int64_t, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_UINT64, uint64_t, statement)                                     \
    WITH_USUAL_TYPE(values, SHOAL_FLOAT32, float, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_FLOAT64, double, statement) {                                    \
        const column typed = values;                                                               \
        statement;                                                                                 \
    }

SHOAL_FN void load_modules(column from, int64_t first, int64_t count, uint64_t *restrict to) {
    for (int64_t k = 0; k < count; k++)
        to[k] = (uint64_t)column_integer(&from, first + k);
}

SHOAL_FN bool load_channels(column from, int64_t first, int64_t count, int32_t *restrict to) {
    uint32_t bad = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t channel = column_integer(&from, first + k);
        to[k] = (int32_t)channel;
        bad |= !is_channel(channel, from.dtype);
    }
    return !bad;
}

SHOAL_FN bool load_weights(column from, int64_t first, int64_t count, double threshold,
                           float *restrict to) {
    uint32_t bad = 0;
    for (int64_t k = 0; k < count; k++) {
        to[k] = (float)column_real(&from, first + k);
        bad |=
            !(from.dtype == SHOAL_FLOAT64 ? is_activation(column_real(&from, first + k), -INFINITY)
                                          : (to[k] >= 0) & (to[k] <= FLT_MAX));
    }
    if (threshold == -INFINITY)
        return !bad;
    bad = 0;
    for (int64_t k = 0; k < count; k++) {
        const double activation = column_real(&from, first + k);
        bad |= !is_activation(activation, threshold);
        to[k] = activation > threshold ? to[k] : -1.0F;
    }
    return !bad;
}

SHOAL_FN column column_or(const cells_state *state, int which, const int32_t *fallback) {
    return state->in[which].data ? state->in[which]
                                 : (column){(const char *)fallback, 0, SHOAL_INT32};
}
