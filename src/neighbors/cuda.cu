/* The neighbour search, for CUDA. */
#include "neighbors/kernels.h"

DEFINE_KERNELS(search_kernels) = SEARCH_KERNEL_TABLE;
