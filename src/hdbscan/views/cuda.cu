/* The kernels of a hierarchy's tables, for CUDA. */
#include "hdbscan/views/kernels.h"

DEFINE_KERNELS(view_kernels) = VIEW_KERNEL_TABLE;
