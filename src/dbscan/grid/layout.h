/* Choosing the cells of the grid method, and the table that finds them. */
#pragma once

#include "dbscan/grid/state.h"

/* A layout is tried this often. One attempt in thousands clashes, below a billion points. */
enum { SCATTER_ATTEMPTS = 64 };

size_t shoal_grid_key_bytes(int32_t count, bool is_wide);

/* The most that the table takes beside wide keys. */
size_t shoal_grid_table_bytes(const input_points *input);

/* Lays cells over the bounding box. Returns false if it has too many for that to work well. */
bool shoal_grid_lay_boxed(grid_state *grid, int axes, double eps, const grid_extent *extent);

/* Lays cells over all of space. Each attempt has other random numbers. */
void shoal_grid_lay_scattered(grid_state *grid, int axes, double eps, int attempt);
