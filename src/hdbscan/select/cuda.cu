/* The kernels of the selection, for CUDA. */
#include "hdbscan/select/kernels.h"

DEFINE_KERNELS(select_kernels) = SELECT_KERNEL_TABLE;
