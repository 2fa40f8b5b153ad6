/* The kernels of Borůvka's rounds and the dendrogram, for each of the CPU's instruction sets. */
#include "hdbscan/rounds/kernels.h"

DEFINE_KERNELS(round_kernels) = ROUND_KERNEL_TABLE;
