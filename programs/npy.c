#include "npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"

enum { VERSION_AT = 6, LENGTH_AT = 8, MAX_HEADER_BYTES = 4096 };

static int64_t value_bytes(shoal_dtype dtype) {
    return dtype == SHOAL_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* The text after a key of the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), ": ") : "";
}

static bool begins_with(const char *text, const char *start) {
    return strstr(text, start) == text;
}

static bool parse_shape(const char *text, npy_layout *layout) {
    int64_t extents[] = {1, 1};
    int axes = 0;
    if (*text++ != '(')
        return false;
    for (char *end = NULL; axes < 2 && *text >= '0' && *text <= '9'; text = end + strspn(end, ", "))
        extents[axes++] = strtoll(text, &end, 10);
    layout->rows = extents[0];
    layout->columns = extents[1];
    return axes > 0 && *text == ')' && layout->columns > 0 && layout->columns <= INT32_MAX;
}

const char *npy_parse(const char *bytes, size_t count, int64_t file_bytes, npy_layout *layout) {
    if (count < LENGTH_AT + sizeof(uint32_t) || memcmp(bytes, MAGIC, VERSION_AT) != 0)
        return "it is not a .npy file";
    const size_t length_bytes = bytes[VERSION_AT] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t length = 0;
    memcpy(&length, bytes + LENGTH_AT, length_bytes);
    layout->start = (int64_t)(LENGTH_AT + length_bytes) + length;
    if ((size_t)layout->start > count || length >= MAX_HEADER_BYTES)
        return "its header is cut short, or is not that of a plain array";
    char header[MAX_HEADER_BYTES] = {0};
    memcpy(header, bytes + LENGTH_AT + length_bytes, length);

    const char *type = value_of(header, "'descr'"), *order = value_of(header, "'fortran_order'");
    if (!begins_with(type, "'<f4'") && !begins_with(type, "'<f8'"))
        return "it must hold little-endian float32 or float64";
    layout->dtype = begins_with(type, "'<f4'") ? SHOAL_FLOAT32 : SHOAL_FLOAT64;
    layout->by_column = begins_with(order, "True");
    if (!layout->by_column && !begins_with(order, "False"))
        return "its header does not give the order of the values";
    if (!parse_shape(value_of(header, "'shape'"), layout))
        return "it must have the shape (n, d) or (n)";
    if ((file_bytes - layout->start) / (layout->columns * value_bytes(layout->dtype)) <
        layout->rows)
        return "it is shorter than its header says";
    return NULL;
}

static const char *transfer(int file, char *memory, int64_t bytes, int64_t offset, bool writes) {
    for (int64_t done = 0, step = 0; done < bytes; done += step) {
        const size_t left = (size_t)(bytes - done);
        step = writes ? pwrite(file, memory + done, left, offset + done)
                      : pread(file, memory + done, left, offset + done);
        if (step <= 0)
            return step < 0 ? strerror(errno) : "it ends too soon";
    }
    return NULL;
}

static const char *read_layout(int file, npy_layout *layout) {
    char head[MAX_HEADER_BYTES];
    struct stat facts;
    const ssize_t count = pread(file, head, sizeof head, 0);
    if (count < 0 || fstat(file, &facts) != 0)
        return strerror(errno);
    return npy_parse(head, (size_t)count, facts.st_size, layout);
}

static int64_t start_of_part(int64_t rows, int part, int parts) {
    return rows / parts * part + (part < rows % parts ? part : rows % parts);
}

static const char *read_rows(int file, const npy_layout *layout, int64_t first, int64_t count,
                             shoal_array *slice) {
    const int64_t bytes = value_bytes(layout->dtype), row_bytes = bytes * layout->columns;
    char *values = malloc((size_t)(count * row_bytes) + 1);
    *slice = shoal_matrix(values, layout->dtype, count, layout->columns);
    if (!values)
        return "there is no memory for this rank's slice; use more ranks";
    if (!layout->by_column || count == 0)
        return transfer(file, values, count * row_bytes, layout->start + first * row_bytes, false);
    slice->strides[0] = bytes;
    slice->strides[1] = count * bytes;
    const char *problem = NULL;
    for (int64_t column = 0; column < layout->columns && !problem; column++)
        problem = transfer(file, values + column * count * bytes, count * bytes,
                           layout->start + (column * layout->rows + first) * bytes, false);
    return problem;
}

const char *npy_read_slice(const char *path, int part, int parts, shoal_array *slice,
                           int64_t *first_row, int64_t *rows) {
    const int file = open(path, O_RDONLY);
    if (file < 0)
        return strerror(errno);
    npy_layout layout = {.columns = 1};
    const char *problem = read_layout(file, &layout);
    if (!problem) {
        *rows = layout.rows;
        *first_row = start_of_part(*rows, part, parts);
        problem = read_rows(file, &layout, *first_row,
                            start_of_part(*rows, part + 1, parts) - *first_row, slice);
    }
    close(file);
    return problem;
}

static const char *write_header(int file, int64_t rows) {
    enum { TEXT_AT = LENGTH_AT + sizeof(uint16_t), TEXT_BYTES = NPY_HEADER_BYTES - TEXT_AT };
    char text[TEXT_BYTES], header[NPY_HEADER_BYTES + 1] = MAGIC "\x01";
    header[LENGTH_AT] = TEXT_BYTES;
    (void)snprintf(text, sizeof text,
                   "{'descr': '<i8', 'fortran_order': False, 'shape': (%" PRId64 ",), }", rows);
    (void)snprintf(header + TEXT_AT, TEXT_BYTES + 1, "%-*s\n", TEXT_BYTES - 1, text);
    return transfer(file, header, NPY_HEADER_BYTES, 0, true);
}

const char *npy_write_slice(const char *path, const int64_t *labels, int64_t count,
                            int64_t first_row, int64_t rows) {
    const int file = open(path, O_WRONLY);
    if (file < 0)
        return strerror(errno);
    const int64_t bytes = sizeof *labels;
    const char *problem = first_row == 0 ? write_header(file, rows) : NULL;
    if (!problem)
        problem = transfer(file, (char *)labels, count * bytes,
                           NPY_HEADER_BYTES + first_row * bytes, true);
    return close(file) != 0 && !problem ? strerror(errno) : problem;
}
