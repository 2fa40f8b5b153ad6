/* The cell programs, for CUDA. */
#include "cells/cuda_tiles.cuh"
#include "cells/kernels.h"

DEFINE_KERNELS(cell_kernels) = {CELL_KERNEL_LIST(SHOAL_KERNEL_ENTRY) shoal_cuda_cluster_in_tiles,
                                shoal_cuda_cell_tile_bytes};
