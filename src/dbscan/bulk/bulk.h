/* The driver of state.h. */
#pragma once

#include "dbscan/method.h"
#include "neighbors/walk/search.h"

bool shoal_can_count_in_bulk(const search_state *search);

/* Sets or clears the core flags of the open places, or with none given of all. */
void shoal_count_in_bulk(shoal_context *context, const dbscan_problem *problem,
                         const search_state *search, const bitmap_word *open, bitmap_word *core);
