/* Building a hierarchy, for a method that finds the lightest edges:
 *
 *     shoal_reserve_parts(context, &rounds);
 *     reserve scratch, with shoal_plan_round; find the cores; shoal_begin_rounds(context, &rounds);
 *     do
 *         give each active part its weight and its target;
 *     while (shoal_end_round(context, &rounds));
 *     rewind that scratch; shoal_build_dendrogram(context, &rounds, hierarchy);
 *
 * A part with a weight of 0 may be its own target. It then waits for the others to join it. */
#pragma once

#include "hdbscan/hierarchy.h"
#include "hdbscan/rounds/state.h"

bool shoal_reserve_parts(shoal_context *context, round_state *rounds);
void shoal_plan_round(scratch_plan *plan, round_state *rounds);
void shoal_begin_rounds(shoal_context *context, round_state *rounds);

/* Returns whether another is needed. */
bool shoal_end_round(shoal_context *context, round_state *rounds);

/* Rounds that were never begun give a hierarchy of rows that are all left out. */
void shoal_build_dendrogram(shoal_context *context, const round_state *rounds,
                            shoal_hierarchy *hierarchy);
