/* The grid kernels for the CPU, built for each instruction set and variant. */
#include "dbscan/grid/cpu_sweep.h"

#include "dbscan/grid/kernels.h"
