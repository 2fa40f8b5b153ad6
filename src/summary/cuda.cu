/* The summary's kernels, for CUDA. */
#include "summary/kernels.h"

DEFINE_KERNELS(summary_kernels) = {SUMMARY_KERNEL_LIST(SHOAL_TYPED_ENTRY)};
