/* The kernels of Borůvka's rounds and the dendrogram, for CUDA. */
#include "hdbscan/rounds/kernels.h"

DEFINE_KERNELS(round_kernels) = ROUND_KERNEL_TABLE;
