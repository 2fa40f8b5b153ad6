/* The kernels that prepare points, for each of the CPU's instruction sets. */
#include "space/kernels.h"

DEFINE_KERNELS(space_kernels) = {SPACE_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
