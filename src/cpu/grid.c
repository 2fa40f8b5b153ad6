/* The grid kernels for the CPU, built for each instruction set and variant. */
#include "cpu/cloud.h"

#include "common/grid/kernels.h"
