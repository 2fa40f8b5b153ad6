/* The neighbour search, for each of the CPU's instruction sets. */
#include "neighbors/kernels.h"

DEFINE_KERNELS(search_kernels) = SEARCH_KERNEL_TABLE;
