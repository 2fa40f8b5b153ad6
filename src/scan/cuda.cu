/* The kernels that find runs of keys, for CUDA. */
#include "scan/kernels.h"

DEFINE_KERNELS(run_kernels) = {RUN_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
