/* The slots' kernels, for each of the CPU's instruction sets. */
#include "cells/slots/cpu_deal.h"
#include "cells/slots/cpu_join.h"
#include "cells/slots/cpu_totals.h"
#include "cells/slots/kernels.h"

DEFINE_KERNELS(slot_kernels) = {SLOT_KERNEL_LIST(SHOAL_NAMED_ENTRY).draw_places = draw_places,
                                .deal_cells = deal_cells,
                                .join_in_tiles = join_in_tiles,
                                .number_clusters = number_clusters,
                                .measure_clusters = measure_clusters,
                                .cells_per_slot = 4,
                                .tile_places = TILE_PLACES};
