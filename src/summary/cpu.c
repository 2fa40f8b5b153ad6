/* The summary's kernels, for each of the CPU's instruction sets. */
#include "summary/kernels.h"

DEFINE_KERNELS(summary_kernels) = {SUMMARY_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
