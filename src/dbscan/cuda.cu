/* The kernels that DBSCAN's methods share, for CUDA. */
#include "dbscan/kernels.h"

DEFINE_KERNELS(label_kernels) = {LABEL_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
