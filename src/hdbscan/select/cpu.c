/* The kernels of the selection, for each of the CPU's instruction sets. */
#include "hdbscan/select/kernels.h"

DEFINE_KERNELS(select_kernels) = SELECT_KERNEL_TABLE;
