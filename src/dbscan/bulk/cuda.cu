/* The kernels that count in bulk, for CUDA. */
#include "dbscan/bulk/kernels.h"

DEFINE_KERNELS(bulk_kernels) = BULK_KERNEL_TABLE;
