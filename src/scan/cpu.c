/* The kernels that find runs of keys, for each of the CPU's instruction sets. */
#include "scan/kernels.h"

DEFINE_KERNELS(run_kernels) = {RUN_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
