/* The slots' kernels, for CUDA. */
#include "cells/slots/cuda_deal.cuh"
#include "cells/slots/cuda_join.cuh"
#include "cells/slots/cuda_totals.cuh"
#include "cells/slots/kernels.h"

DEFINE_KERNELS(slot_kernels) = {SLOT_KERNEL_LIST(SHOAL_NAMED_ENTRY).draw_places = launch_draw_place,
                                .deal_cells = launch_deal_cells,
                                .join_in_tiles = join_in_tiles,
                                .number_clusters = number_clusters,
                                .measure_clusters = measure_in_lists,
                                .cells_per_slot = 8,
                                .tile_places = TILE_PLACES};
