/* The kernels of the nearest neighbours, for CUDA. */
#include "neighbors/nearest/kernels.h"

DEFINE_KERNELS(nearest_kernels) = NEAREST_KERNEL_TABLE;
