/* The check of a graph's rows, for each of the CPU's instruction sets. */
#include "primitives/csr/kernels.h"

DEFINE_KERNELS(csr_kernels) = {launch_check_stored_row};
