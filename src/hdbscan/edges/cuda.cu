/* The kernels of the lightest edges, for CUDA. */
#include "hdbscan/edges/kernels.h"

DEFINE_KERNELS(edge_kernels) = EDGE_KERNEL_TABLE;
