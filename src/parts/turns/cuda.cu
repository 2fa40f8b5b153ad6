/* The kernels of the forest of rows, for CUDA. */
#include "parts/turns/kernels.h"

DEFINE_KERNELS(forest_kernels) = {FOREST_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
