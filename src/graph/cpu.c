/* The graph kernels, for each of the CPU's instruction sets. */
#include "graph/compaction.h"
#include "graph/components.h"
#include "graph/last_node.h"
#include "graph/pairs.h"

DEFINE_KERNELS(graph_kernels) = {GRAPH_KERNEL_LIST(SHOAL_KERNEL_ENTRY)};
