/* The check of a graph's rows, for CUDA. */
#include "primitives/csr/kernels.h"

DEFINE_KERNELS(csr_kernels) = {launch_check_stored_row};
