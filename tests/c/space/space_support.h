/* Random problems in every metric, with boxes, groups, weights and holes. */
#pragma once

#include "dbscan/dbscan_support.h"

bool one_in(int64_t cases);
bool is_on_sphere(const problem *given);
void add_groups(problem *made, int64_t kinds, int64_t spacing);
void add_weights(problem *made, int64_t least); /* in quarters */
problem random_problem(bool may_have_holes);
void add_mask(problem *given);
void add_times_or_mask(problem *given);

/* One cluster, which goes back and forth. */
problem winding_line(int64_t length, int64_t rows);
/* Crowds on a line with one point between each two, which the lower number of the whole claims. */
problem contested_line(int crowds);
