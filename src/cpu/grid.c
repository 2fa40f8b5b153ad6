/* The grid kernels for the CPU, built for each instruction set and variant. */
#include "cpu/sweep.h"

#include "common/grid/kernels.h"
