/* The kernels of the nearest neighbours, for each of the CPU's instruction sets. */
#include "neighbors/nearest/kernels.h"

DEFINE_KERNELS(nearest_kernels) = NEAREST_KERNEL_TABLE;
