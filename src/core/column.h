/* A vector of the caller's numbers, read in whatever dtype it has. */
#pragma once

#include "core/portable.h"
#include "shoal.h"

typedef struct column {
    const char *data; /* NULL if it was not given, or is empty */
    int64_t stride;   /* in bytes */
    shoal_dtype dtype;
} column;

SHOAL_HOST_FN bool is_float_dtype(shoal_dtype dtype) {
    return dtype == SHOAL_FLOAT32 || dtype == SHOAL_FLOAT64;
}

/* For bool and the integers. A uint64 keeps its bits. */
SHOAL_FN int64_t column_integer(const column *values, int64_t i) {
    const char *at = values->data + i * values->stride;
    if (values->dtype == SHOAL_INT32)
        return *(const int32_t *)at;
    if (values->dtype >= SHOAL_INT64)
        return *(const int64_t *)at;
    if (values->dtype == SHOAL_UINT32)
        return *(const uint32_t *)at;
    if (values->dtype >= SHOAL_INT16)
        return values->dtype == SHOAL_INT16 ? *(const int16_t *)at : *(const uint16_t *)at;
    return values->dtype == SHOAL_INT8 ? *(const int8_t *)at : *(const uint8_t *)at;
}

SHOAL_FN double column_real(const column *values, int64_t i) {
    const char *at = values->data + i * values->stride;
    if (values->dtype == SHOAL_FLOAT32)
        return *(const float *)at;
    if (values->dtype == SHOAL_FLOAT64)
        return *(const double *)at;
    return values->dtype == SHOAL_UINT64 ? (double)*(const uint64_t *)at
                                         : (double)column_integer(values, i);
}

SHOAL_FN uint64_t integer_key(const column *values, int64_t i) {
    return (uint64_t)column_integer(values, i) ^ (uint64_t)1 << 63;
}

/* An integer that sorts as the value does. The two zeros get the same one. */
SHOAL_FN uint64_t column_key(const column *values, int64_t i) {
    if (is_float_dtype(values->dtype))
        return ordered_bits(column_real(values, i) + 0.0);
    return (uint64_t)column_integer(values, i) ^ (uint64_t)(values->dtype != SHOAL_UINT64) << 63;
}

/* Stores the value that has this key in a packed vector. */
SHOAL_FN void put_key(void *values, shoal_dtype dtype, int64_t i, uint64_t key) {
    if (dtype == SHOAL_FLOAT32)
        ((float *)values)[i] = (float)from_ordered_bits(key);
    else if (dtype == SHOAL_FLOAT64)
        ((double *)values)[i] = from_ordered_bits(key);
    else if (dtype >= SHOAL_INT64)
        ((uint64_t *)values)[i] = key ^ (uint64_t)(dtype != SHOAL_UINT64) << 63;
    else if (dtype >= SHOAL_INT32)
        ((uint32_t *)values)[i] = (uint32_t)key;
    else if (dtype >= SHOAL_INT16)
        ((uint16_t *)values)[i] = (uint16_t)key;
    else
        ((uint8_t *)values)[i] = (uint8_t)key;
}
