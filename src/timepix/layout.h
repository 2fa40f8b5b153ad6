/* From a chip's own pixels to those of a layout. */
#pragma once

#include "shoal.h"
#include "timepix/clock.h"

typedef struct axis_map {
    int32_t origin, per_column, per_row;
} axis_map;

typedef struct chip_map {
    axis_map x, y;
    bool is_placed;
} chip_map;

static inline int32_t along(axis_map axis, int32_t column, int32_t row) {
    return axis.origin + axis.per_column * column + axis.per_row * row;
}

/* Checks the layout, and fills the zeroed maps. */
bool shoal_tpx3_map_chips(shoal_context *context, const shoal_tpx3_options *options,
                          chip_map maps[MAX_CHIPS]);
