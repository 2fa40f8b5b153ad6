/* What a prediction shares with DBSCAN by a search. */
#pragma once

#include "dbscan/search/state.h"

/* Lowers each wanted query's attached label to the lowest that the tree has in its reach. */
void shoal_attach_in_tree(shoal_context *context, cluster_state *state);
