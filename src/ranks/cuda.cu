/* The kernels of DBSCAN over processes, for CUDA. */
#include "ranks/kernels.h"

DEFINE_KERNELS(team_kernels) = {TEAM_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
