/* The walk's tests on a GPU, where each lane has a query.
 *
 * A block that many lanes want goes past them member by member. One that few want is turned round:
 * each lane takes a member, and those queries go past. */
#pragma once

#include "neighbors/walk/query.h"

enum { WALK_THREADS = 128, WALK_WARPS = WALK_THREADS / WARP_SIZE };
enum { MOST_TURNED = 18 }; /* lanes that want a leaf */

/* Lane k has the rank of child k's gap. */
typedef struct child_ranks {
    uint32_t own;
} child_ranks;

typedef struct leaf_measures {
} leaf_measures; /* they are cheaper to compute again */

/* A point or a corner: in registers if its axes are known, and otherwise where it is stored. Loops
 * over them have a fixed length, since nvcc unrolls before it knows a caller's constants. */
typedef struct site {
    float at[MOST_HELD_AXES];
    const float *slot;
} site;

typedef site held_query;

SHOAL_FN block_layout layout_for_test(const point_tree *tree, int test) {
    if (test == TEST_EXACTLY)
        return layout_of_tree(tree);
    if (test == FILTER_ANY_AXES)
        return {WIDE_CHUNK_BITS, tree->axes};
    return test == 2 ? block_layout{1, 2} : block_layout{WIDE_CHUNK_BITS, test <= 4 ? 4 : 8};
}

/* `stride` is the way from one chunk to the next, in chunks. */
SHOAL_FN site read_site(const float *slot, int test, int stride) {
    site found;
    found.slot = slot;
    if (test == 2) {
        const float2 both = *(const float2 *)slot;
        found.at[0] = both.x, found.at[1] = both.y;
    }
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis += 4)
        if (test > 2 && test == axis + 1) {
            found.at[axis] = slot[axis * stride];
        } else if (test > 2 && test > axis) {
            const float4 chunk = ((const float4 *)slot)[axis / 4 * stride];
            found.at[axis] = chunk.x, found.at[axis + 1] = chunk.y;
            found.at[axis + 2] = chunk.z, found.at[axis + 3] = chunk.w;
        }
    return found;
}

SHOAL_FN site load_site(const void *values, int64_t offset, int test) {
    const float *slot = (const float *)values + offset;
    __builtin_assume(__isGlobal(slot));
    return read_site(slot, test, FAN);
}

typedef struct site_span {
    site low, high;
} site_span;

SHOAL_FN site_span load_member(const tree_query *query, tree_block block, int k) {
    const int64_t lows = block.first + (k << query->layout.chunk_bits);
    const site low = load_site(block.values, lows, query->test);
    return {low, block.has_boxes
                     ? load_site(block.values, lows + block_length(query->layout), query->test)
                     : low};
}

/* Where a lane shows its query to the others: its axes, and then the negative of its reach. */
SHOAL_FN float *shown_query(int test, int lane) {
    __shared__ float4 narrow[WALK_THREADS], middle[WALK_THREADS * 2], wide[WALK_THREADS * 3];
    const int thread = threadIdx.x / WARP_SIZE * WARP_SIZE + lane;
    return (float *)(test < 4   ? narrow + thread
                     : test < 8 ? middle + thread * 2
                                : wide + thread * 3);
}

SHOAL_FN held_query hold_query(const search_state *search, const tree_query *query) {
    if (query->test == TEST_EXACTLY)
        return {};
    const site held =
        load_site(search->queries.leaves, point_offset(query->layout, query->place), query->test);
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        if (axis < query->test)
            shown_query(query->test, own_lane())[axis] = held.at[axis];
    return held;
}

SHOAL_FN float add_gap(shoal_metric metric, float sum, bool has_boxes, float low, float high,
                       float from, float to) {
    const float gap = has_boxes ? fmaxf(fmaxf(low - to, from - high), 0) : low - from;
    return uses_squares(metric)               ? fmaf(gap, gap, sum)
           : metric == SHOAL_METRIC_MANHATTAN ? sum + fabsf(gap)
                                              : fmaxf(sum, fabsf(gap));
}

SHOAL_FN float add_stored_gaps(shoal_metric metric, int32_t axes, bool has_boxes,
                               const site_span &member, const site &from, const site &to) {
    float sum = 0;
#pragma unroll 1
    for (int32_t at = 0; at < axes * (FAN / 4); at += FAN) {
        const float4 a = __ldg((const float4 *)member.low.slot + at),
                     b = __ldg((const float4 *)member.high.slot + at),
                     c = __ldg((const float4 *)from.slot + at),
                     d = __ldg((const float4 *)to.slot + at);
        sum = add_gap(metric, sum, has_boxes, a.x, b.x, c.x, d.x);
        sum = add_gap(metric, sum, has_boxes, a.y, b.y, c.y, d.y);
        sum = add_gap(metric, sum, has_boxes, a.z, b.z, c.z, d.z);
        sum = add_gap(metric, sum, has_boxes, a.w, b.w, c.w, d.w);
    }
    return sum;
}

/* Adds the filter's measure between a member and a span of queries. */
SHOAL_FN float add_gaps(const tree_query *query, float sum, bool has_boxes, const site_span &member,
                        const site &from, const site &to) {
    const int32_t axes = query->layout.axes;
    if (query->test == FILTER_ANY_AXES)
        return sum +
               (uses_squares(query->metric)
                    ? add_stored_gaps(SHOAL_METRIC_EUCLIDEAN, axes, has_boxes, member, from, to)
                : query->metric == SHOAL_METRIC_MANHATTAN
                    ? add_stored_gaps(SHOAL_METRIC_MANHATTAN, axes, has_boxes, member, from, to)
                    : add_stored_gaps(SHOAL_METRIC_CHEBYSHEV, axes, has_boxes, member, from, to));
    SHOAL_UNROLL
    for (int axis = 0; axis < MOST_HELD_AXES; axis++)
        if (axis < query->test)
            sum = add_gap(SHOAL_METRIC_EUCLIDEAN, sum, has_boxes, member.low.at[axis],
                          member.high.at[axis], from.at[axis], to.at[axis]);
    return sum;
}

/* The filter adds the squares to the negative of the reach, so the sign is its answer. As integers,
 * the negative floats nearest to zero are the least. */
typedef struct block_test {
    uint32_t near;
    int32_t closest_call;
    float least_gap; /* of this lane's box, in a turned test */
} block_test;

SHOAL_FN block_test test_turned(const search_state *search, const tree_query *query,
                                tree_block block, uint32_t lanes) {
    const int test = query->test;
    const site_span member = load_member(query, block, own_lane());
    block_test found = {0, 0, INFINITY};
    if (test != FILTER_ANY_AXES) {
        shown_query(test, own_lane())[test] = -query->reach;
        __syncwarp();
    }
    for (; lanes; lanes ^= 1U << highest_bit(lanes)) {
        const int lane = highest_bit(lanes);
        site asking;
        float start;
        if (test == FILTER_ANY_AXES) {
            asking =
                load_site(search->queries.leaves,
                          point_offset(query->layout, value_of_lane(query->place, lane)), test);
            start = -value_of_lane(query->reach, lane);
        } else {
            asking = read_site(shown_query(test, lane), min(test + 1, MOST_HELD_AXES), 1);
            start = test == 2   ? asking.at[2]
                    : test == 3 ? asking.at[3]
                    : test == 4 ? asking.at[4]
                    : test == 5 ? asking.at[5]
                                : shown_query(test, lane)[test];
        }
        const float sum =
            add_gaps(query, block.has_boxes ? 0 : start, block.has_boxes, member, asking, asking);
        const float excess = block.has_boxes ? sum + start : sum;
        const uint32_t near = lanes_where(excess < 0);
        found.near = lane == own_lane() ? near : found.near;
        found.closest_call = min(found.closest_call, __float_as_int(excess));
        found.least_gap = fminf(found.least_gap, sum);
    }
    __syncwarp();
    return found;
}

/* From the last to the first, so that one funnel shift takes in each sign. */
SHOAL_FN block_test test_all_points(const tree_query *query, const held_query &held,
                                    tree_block block) {
    block_test found = {0, 0, 0};
#pragma unroll 8
    for (int k = FAN - 1; k >= 0; k--) {
        const float excess =
            add_gaps(query, -query->reach, false, load_member(query, block, k), held, held);
        found.near = __funnelshift_l(__float_as_uint(excess), found.near, 1);
        found.closest_call = min(found.closest_call, __float_as_int(excess));
    }
    return found;
}

SHOAL_FN block_test test_some_boxes(const tree_query *query, const held_query &held,
                                    tree_block block, uint32_t members) {
    block_test found = {0, 0, 0};
    for (; members; members ^= 1U << highest_bit(members)) {
        const int k = highest_bit(members);
        const float excess =
            add_gaps(query, -query->reach, true, load_member(query, block, k), held, held);
        found.near |= __float_as_uint(excess) >> 31 << k;
        found.closest_call = min(found.closest_call, __float_as_int(excess));
    }
    return found;
}

SHOAL_FN block_test test_points(const search_state *search, const tree_query *query,
                                const held_query &held, tree_block block, uint32_t wanted) {
    const uint32_t lanes = lanes_where(wanted != 0);
    if (query->test == FILTER_ANY_AXES || count_bits(lanes) <= MOST_TURNED)
        return test_turned(search, query, block, lanes);
    return test_all_points(query, held, block);
}

/* Always turned. It leaves the rank of the least gap to this lane's member in `rank`. */
SHOAL_FN uint32_t test_exactly(const search_state *search, const tree_query *query,
                               tree_block block, uint32_t wanted, uint32_t *rank) {
    uint32_t own = 0;
    double least = INFINITY;
    for (uint32_t lanes = lanes_where(wanted != 0); lanes; lanes &= lanes - 1) {
        const int lane = lowest_bit(lanes);
        const double gap =
            exact_gap(search, query, value_of_lane(query->place, lane), block, own_lane());
        const uint32_t near = lanes_where(gap <= value_of_lane(query->bound, lane));
        own = lane == own_lane() ? near : own;
        least = SHOAL_MIN(least, gap);
    }
    *rank = rank_of_exact_gap(least);
    return wanted & own;
}

SHOAL_FN uint32_t settled_members(const search_state *search, const tree_query *query,
                                  tree_block block, block_test found, uint32_t wanted) {
    wanted &= found.near;
    if (lanes_where(found.closest_call <= __float_as_int(query->sure - query->reach)))
        wanted = settle_doubt(search, query->place, block, wanted);
    return wanted;
}

/* Of the wanted points, exactly those within the search's bound. */
SHOAL_FN uint32_t members_within(const search_state *search, const tree_query *query,
                                 const held_query &held, tree_block block, uint32_t wanted) {
    uint32_t unused;
    if (query->test == TEST_EXACTLY)
        return test_exactly(search, query, block, wanted, &unused);
    return settled_members(search, query, block, test_points(search, query, held, block, wanted),
                           wanted);
}

/* Of the wanted points, at least those within the query's reach. */
SHOAL_FN uint32_t points_in_reach(const search_state *search, const tree_query *query,
                                  const held_query &held, tree_block block, uint32_t wanted,
                                  leaf_measures *) {
    uint32_t unused;
    if (query->test == TEST_EXACTLY)
        return test_exactly(search, query, block, wanted, &unused);
    return wanted & test_points(search, query, held, block, wanted).near;
}

SHOAL_FN float rough_measure(const search_state *search, const tree_query *query,
                             const held_query &held, tree_block block, const leaf_measures *,
                             int k) {
    if (query->test == TEST_EXACTLY)
        return (float)exact_gap(search, query, query->place, block, k);
    return add_gaps(query, 0, block.has_boxes, load_member(query, block, k), held, held);
}

/* Of a block's entries, those that have this lane's value. Lanes with the same share a turn. */
SHOAL_FN uint32_t members_equal(const int32_t *entries, int32_t value, bool is_asking) {
    const int32_t entry = entries[own_lane()];
    uint32_t own = 0;
    for (uint32_t lanes = lanes_where(is_asking); lanes;) {
        const int32_t asked = value_of_lane(value, lowest_bit(lanes));
        const uint32_t equal = lanes_where(entry == asked);
        own = value == asked ? equal : own;
        lanes &= ~lanes_where(value == asked);
    }
    return own;
}

SHOAL_FN uint32_t greatest_of_lanes(uint32_t value) {
    return ~least_of_lanes(~value);
}

/* Of the wanted children, at least those within the query's reach. With an order, it ranks them.
 * Where the warp's queries are a leaf of the tree, that leaf's box rules out most at once. */
SHOAL_FN uint32_t open_family(const search_state *search, const tree_query *query,
                              const held_query &held, tree_block block, uint32_t wanted,
                              child_order order, child_ranks *ranks) {
    if (query->test == TEST_EXACTLY)
        return test_exactly(search, query, block, wanted, &ranks->own);
    if (search->same_points && !search->chosen && search->team_size == FAN) {
        const int32_t leaf = query->place >> FAN_BITS;
        const site_span team =
            load_member(query, family_block(search, query, 0, leaf >> FAN_BITS), leaf % FAN);
        ranks->own = __float_as_uint(
            add_gaps(query, 0, true, load_member(query, block, own_lane()), team.low, team.high));
        wanted &= lanes_where(ranks->own <= greatest_of_lanes(wanted ? rank_of_reach(query) : 0));
        const uint32_t members = union_of_lanes(wanted);
        if (count_bits(members) <= count_bits(lanes_where(wanted != 0)))
            return order == ANY_ORDER
                       ? settled_members(search, query, block,
                                         test_some_boxes(query, held, block, members), wanted)
                       : wanted;
    }
    const block_test found = test_turned(search, query, block, lanes_where(wanted != 0));
    ranks->own = __float_as_uint(found.least_gap);
    return order == ANY_ORDER ? settled_members(search, query, block, found, wanted)
                              : wanted & found.near;
}

/* Of some children, the one to take next. Each is tested again as it is taken. */
SHOAL_FN int nearest_child(const tree_query *, const child_ranks *ranks, const int32_t *least_rows,
                           uint32_t children, child_order order) {
    const uint32_t rank = children >> own_lane() & 1 ? ranks->own / FAN * FAN : UINT32_MAX;
    if (order == NEAREST_FIRST)
        return (int)(least_of_lanes(rank | own_lane()) % FAN);
    const uint32_t row = rank == least_of_lanes(rank) ? least_rows[own_lane()] : UINT32_MAX;
    return lowest_bit(lanes_where(row == least_of_lanes(row)));
}

SHOAL_FN bool is_still_in_reach(const search_state *search, const tree_query *query,
                                const held_query &held, tree_block block, int k) {
    if (query->test == TEST_EXACTLY)
        return exact_gap(search, query, query->place, block, k) <= query->bound;
    return rough_measure(search, query, held, block, NULL, k) <= query->reach;
}

#if __CUDA_ARCH__ >= 800
#define MOST_WALK_BLOCKS 12
#else
#define MOST_WALK_BLOCKS 8
#endif

#define WALK_KERNEL(name, type, blocks, call)                                                      \
    template <int TEST>                                                                            \
    static __global__ void __launch_bounds__(WALK_THREADS, SHOAL_MIN(blocks, MOST_WALK_BLOCKS))    \
        name##_kernel(const __grid_constant__ type state, uint32_t teams, stop_signal stop) {      \
        await_kernel_before();                                                                     \
        const int32_t team = blockIdx.x * WALK_WARPS + threadIdx.x / WARP_SIZE;                    \
        if (team < teams && !is_stopped(stop))                                                     \
            call;                                                                                  \
    }

/* Defines launch_<name> for `void name(const type *, int32_t team, int test)`, with at least this
 * many blocks on a multiprocessor. */
#define SHOAL_WALK(name, type, blocks)                                                             \
    WALK_KERNEL(name, type, blocks, name(&state, team, TEST))                                      \
    static void launch_##name(shoal_context *context, const void *state, int64_t teams) {          \
        const int test = ((const search_state *)state)->test;                                      \
        launch_stoppable(context,                                                                  \
                         test == TEST_EXACTLY      ? name##_kernel<TEST_EXACTLY>                   \
                         : test == FILTER_ANY_AXES ? name##_kernel<FILTER_ANY_AXES>                \
                         : test <= 2               ? name##_kernel<2>                              \
                         : test == 3               ? name##_kernel<3>                              \
                         : test == 4               ? name##_kernel<4>                              \
                         : test == 5               ? name##_kernel<5>                              \
                                                   : name##_kernel<MOST_HELD_AXES>,                \
                         chained(divide_up(teams, WALK_WARPS), WALK_THREADS),                      \
                         *(const type *)state, (uint32_t)teams);                                   \
    }

/* The same for a kernel that only tests exactly, and takes no such argument. */
#define SHOAL_EXACT_WALK(name, type)                                                               \
    WALK_KERNEL(name, type, 4, name(&state, team))                                                 \
    static void launch_##name(shoal_context *context, const void *state, int64_t teams) {          \
        launch_stoppable(context, name##_kernel<TEST_EXACTLY>,                                     \
                         chained(divide_up(teams, WALK_WARPS), WALK_THREADS),                      \
                         *(const type *)state, (uint32_t)teams);                                   \
    }
