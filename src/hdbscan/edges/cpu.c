/* The kernels of the lightest edges, for each of the CPU's instruction sets. */
#include "hdbscan/edges/kernels.h"

DEFINE_KERNELS(edge_kernels) = EDGE_KERNEL_TABLE;
