/* The kernels that build the tree, for CUDA. */
#include "neighbors/tree/boxes.h"
#include "neighbors/tree/slab_kernels.h"

BUILD_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)

DEFINE_KERNELS(build_kernels) = {BUILD_KERNEL_LIST(SHOAL_TYPED_ENTRY) CURVE_BATCH,
                                 MOST_CURVE_AXES_HERE};
DEFINE_KERNELS(slab_kernels) = {SLAB_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
