/* The kernels that count in bulk, for each of the CPU's instruction sets. */
#include "dbscan/bulk/kernels.h"

DEFINE_KERNELS(bulk_kernels) = BULK_KERNEL_TABLE;
