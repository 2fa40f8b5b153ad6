/* Copying single rows from one array to another, whatever they hold. */
#pragma once

#include "core/portable.h"

/* A row is `pieces` pieces of 1, 2, 4, 8 or 16 bytes. Strides are in bytes. */
typedef struct row_copy {
    const char *from;
    char *to;
    int64_t from_row_stride, to_row_stride, from_piece_stride, to_piece_stride;
    int64_t pieces;
    int32_t piece_bytes;
    int32_t lane_bits; /* 2^lane_bits neighbouring items share a row */
} row_copy;

typedef struct __attribute__((aligned(16), may_alias)) widest_piece {
    uint64_t halves[2];
} widest_piece;

SHOAL_FN void copy_row(const row_copy *copy, int64_t from_row, int64_t to_row, int lane) {
    for (int64_t piece = lane; piece < copy->pieces; piece += 1 << copy->lane_bits) {
        const char *from =
            copy->from + from_row * copy->from_row_stride + piece * copy->from_piece_stride;
        char *to = copy->to + to_row * copy->to_row_stride + piece * copy->to_piece_stride;
        if (copy->piece_bytes == sizeof(widest_piece))
            *(widest_piece *)to = *(const widest_piece *)from;
        else if (copy->piece_bytes == sizeof(uint64_t))
            *(uint64_t *)to = *(const uint64_t *)from;
        else if (copy->piece_bytes == sizeof(uint32_t))
            *(uint32_t *)to = *(const uint32_t *)from;
        else if (copy->piece_bytes == sizeof(uint16_t))
            *(uint16_t *)to = *(const uint16_t *)from;
        else
            *to = *from;
    }
}
