/* The kernels of dealing and of one part, for each of the CPU's instruction sets. */
#include "parts/kernels.h"

DEFINE_KERNELS(part_kernels) = {PART_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
