/* The kernels of DBSCAN by a search, for CUDA. */
#include "dbscan/search/pairs.h"
#include "dbscan/search/visitors.h"

CLUSTER_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
SHOAL_WALK(count_in_tree, cluster_state, 8)
SHOAL_WALK(link_in_tree, cluster_state, 8)
SHOAL_WALK(attach_in_tree, cluster_state, 8)
SHOAL_WALK(list_rivals_in_tree, cluster_state, 8)

DEFINE_KERNELS(cluster_kernels) = {CLUSTER_KERNEL_LIST(SHOAL_TYPED_ENTRY) launch_count_in_tree,
                                   launch_link_in_tree, launch_attach_in_tree,
                                   launch_list_rivals_in_tree};
