/* The kernels of radius graphs, for each of the CPU's instruction sets. */
#include "neighbors/radius/kernels.h"

DEFINE_KERNELS(radius_kernels) = {RADIUS_KERNEL_LIST(SHOAL_TYPED_ENTRY) launch_count_in_tree,
                                  launch_list_from_tree};
