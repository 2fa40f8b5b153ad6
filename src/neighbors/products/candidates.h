/* Where quanta lie, and what becomes of the pairs that pass the filter. */
#pragma once

#include "neighbors/products/state.h"
#include "primitives/launch.h"

#ifdef __CUDACC__

typedef int8_t quantum;

/* As the tensor cores want them: a tile is 128 points by 64 axes, and consists of bricks of 8
 * points by 16 axes, those of the same points together. */
enum { AXIS_STEP = 64, TILE_POINTS = 128, OCTET = 8, BRICK_AXES = 16 };
enum {
    BRICK_BYTES = OCTET * BRICK_AXES,
    OCTET_BYTES = OCTET * AXIS_STEP,
    TILE_BYTES = TILE_POINTS * AXIS_STEP
};

SHOAL_FN quantum *quantum_at(const quantised_set *set, int64_t axes, int64_t item, int64_t axis) {
    const uint32_t point = (uint32_t)item % TILE_POINTS, along = (uint32_t)axis % AXIS_STEP;
    return (quantum *)set->values + (item - point) * axes + (axis - along) * TILE_POINTS +
           point / OCTET * OCTET_BYTES + along / BRICK_AXES * BRICK_BYTES +
           point % OCTET * BRICK_AXES + along % BRICK_AXES;
}

#else

#include "cpu/vector.h"

#ifdef __aarch64__
typedef int8_t quantum;
#else
typedef int16_t quantum;
#endif

/* A panel of points is stored together, by as many axes as fill a lane. */
enum { AXIS_STEP = sizeof(int32_t) / sizeof(quantum) };
enum { PANEL_VECTORS = 2, PANEL_POINTS = PANEL_VECTORS * LANES_32 };

SHOAL_FN quantum *quantum_at(const quantised_set *set, int64_t axes, int64_t item, int64_t axis) {
    return (quantum *)set->values + item / PANEL_POINTS * PANEL_POINTS * axes +
           (axis / AXIS_STEP * PANEL_POINTS + item % PANEL_POINTS) * AXIS_STEP + axis % AXIS_STEP;
}

#endif

/* What the two half norms less the product are at most, for a pair whose measure is within
 * `bound`. */
SHOAL_FN int32_t half_bound_for(const product_state *products, double bound) {
    const double error =
        2 * sqrt((double)~products->counters->inverted_error / (double)ERROR_UNITS);
    return squared_bound(filter_radius(products, bound), products->scale, error, products->axes) /
           2;
}

SHOAL_FN bool may_pair(const product_state *products, int32_t query, int32_t point) {
    const int32_t own = products->queries.places[query], other = products->points.places[point];
    return !(products->search.same_points && own == other) &&
           !(products->sets && products->sets[own] == products->sets[other]) &&
           !(products->search.tree.times.of_places &&
             !meet_in_time(&products->search.tree, own, other)) &&
           !(products->points.groups &&
             products->queries.groups[query] != products->points.groups[point]);
}

SHOAL_FN int64_t row_entry(int32_t half_measure, int32_t point) {
    return half_measure * ((int64_t)1 << 32) + point;
}

/* `excess` is the product less the point's half norm. */
SHOAL_FN void add_candidate(const product_state *products, int32_t query, int32_t point,
                            int32_t excess) {
    if ((products->each_pair_once && point >= query) || !may_pair(products, query, point))
        return;
    if (products->row_lengths) {
        const int32_t at = atomic_add(&products->row_lengths[query], 1);
        if (at < products->room)
            products->rows[query * products->room + at] =
                row_entry(products->queries.half_norms[query] - excess, point);
        return;
    }
    const uint64_t at = atomic_add64(&products->counters->candidates, 1);
    const place_pair pair = {products->queries.places[query], products->points.places[point]};
    if (at < (uint64_t)products->room)
        products->pairs[at] = pair;
}

/* From the rows of the input, in which a point's axes are together. */
SHOAL_FN double measure_of_pair(const search_state *search, place_pair pair) {
    return measure_between(&search->tree.rule, &search->queries.input,
                           row_at(&search->queries, pair.query), &search->tree.points.input,
                           row_at(&search->tree.points, pair.point));
}

/* A job asks this last, so that in a crowd most pairs need no test. */
SHOAL_FN bool is_pair_of_neighbors(const search_state *search, const pair_batch *batch,
                                   place_pair pair) {
    return batch->are_neighbors || measure_of_pair(search, pair) <= search->bound;
}
