/* The end of a walk whose rounds take too few paths. */
#pragma once

#include "tracks/state.h"

/* Takes the paths of the open nodes one by one, on the host. At least one round has run. */
void shoal_walk_in_turn(shoal_context *context, const tracks_state *state);
