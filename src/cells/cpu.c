/* The cell programs, for each of the CPU's instruction sets. */
#include "cells/cpu_tiles.h"
#include "cells/kernels.h"

DEFINE_KERNELS(cell_kernels) = {CELL_KERNEL_LIST(SHOAL_KERNEL_ENTRY) cluster_in_tiles,
                                cell_tile_bytes};
