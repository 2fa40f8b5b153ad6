/* The products' kernels, for CUDA. */
#include "neighbors/products/cuda_multiply.cuh"
#include "neighbors/products/kernels.h"

DEFINE_KERNELS(product_kernels) = {PRODUCT_KERNEL_LIST(SHOAL_TYPED_ENTRY) launch_multiply,
                                   AXIS_STEP,
                                   sizeof(quantum),
                                   SLAB_QUANTA,
                                   PRODUCT_COST,
                                   EXACT_COST,
                                   LEAST_FOR_PREFIX,
                                   PAIRS_AT_ONCE,
                                   MATRIX_TILE_ROWS,
                                   MATRIX_TILE_COLUMNS};
