/* What cuda_tiles.cu gives the table of cell programs. */
#pragma once

#include "shoal.h"

void shoal_cuda_cluster_in_tiles(shoal_context *context, const void *state, int64_t cells);
size_t shoal_cuda_cell_tile_bytes(const shoal_context *context, int32_t cells);
