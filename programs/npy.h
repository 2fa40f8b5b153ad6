/* Slices of .npy files. Each function returns NULL, or what is wrong. */
#pragma once

#include "shoal.h"

enum { NPY_HEADER_BYTES = 128 /* as written here */ };

typedef struct npy_layout {
    shoal_dtype dtype; /* float32 or float64 */
    int64_t rows, columns;
    bool by_column;
    int64_t start; /* of the values, in bytes */
} npy_layout;

/* From a file's first bytes, and the size of the whole. */
const char *npy_parse(const char *bytes, size_t count, int64_t file_bytes, npy_layout *layout);

/* Reads the `part`-th of `parts` even slices. The caller frees slice->data. */
const char *npy_read_slice(const char *path, int part, int parts, shoal_array *slice,
                           int64_t *first_row, int64_t *rows);

/* Writes labels from `first_row` on, into a file of `rows` that the other parts write to as well.
 */
const char *npy_write_slice(const char *path, const int64_t *labels, int64_t count,
                            int64_t first_row, int64_t rows);
