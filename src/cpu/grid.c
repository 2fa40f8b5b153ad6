/* The grid kernels for the CPU, built for each instruction set, precision and number of axes. */
#include "cpu/cloud.h"

#include "common/grid/kernels.h"
