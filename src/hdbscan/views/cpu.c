/* The kernels of a hierarchy's tables, for each of the CPU's instruction sets. */
#include "hdbscan/views/kernels.h"

DEFINE_KERNELS(view_kernels) = VIEW_KERNEL_TABLE;
