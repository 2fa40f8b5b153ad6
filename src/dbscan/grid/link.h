/* Kernels that unite the nodes. Each pass does what is cheap and hands on the rest:
 *
 *   link_sample      a few leader-to-leader links a node, which join nearly everything
 *   link_rest        the pairs of small nodes that the sample left in different sets
 *   link_heavy_pairs pairs of larger nodes, a team of threads to each
 *   crowds.h         pairs of huge nodes, through a tree of boxes
 *
 * For the first two, each back end goes through the rows in its own order: see cpu_link.h and
 * cuda_link.cuh. */
#pragma once

#include "dbscan/grid/search.h"
#include "primitives/union_find.h"

enum {
    /* The most followers of each node that one thread tests all against all. */
    LIGHT_FOLLOWERS = 3,
    /* The most followers of the smaller node that a team tests against all of the larger. */
    HEAVY_FOLLOWERS = 1024,
};

SHOAL_FN void begin_lowest(const grid_state *grid, int32_t node, bool has_followers) {
    const bool needs_company = grid->link_all && grid->min_samples == 2 && !has_followers;
    grid->lowest[node] =
        (uint32_t)load_row(&grid->packed.points, node) | (needs_company ? ALONE : 0);
}

/* Whether a row may hold more links than the one to the first of its `near` leaders. */
SHOAL_FN bool is_unfinished_row(const grid_state *grid, range nodes, uint32_t near,
                                bool has_followers) {
    return ((near & (near - 1)) != 0) | (has_followers & (length_of(nodes) > 0)) |
           (length_of(followers_of_nodes(grid, nodes)) > 0);
}

/* Any node, if none is near. */
SHOAL_FN int32_t first_near(range nodes, uint32_t near) {
    return nodes.begin + lowest_bit(near | 1U << (WORD_BITS - 1));
}

SHOAL_FN void snapshot_root(const grid_state *grid, int32_t node) {
    if (node < count_of_nodes(grid))
        grid->root[node] = find_root(grid->parent, node);
}

/* A node's leader and some or all of its followers. */
typedef struct members {
    int32_t leader;
    range followers;
} members;

SHOAL_FN members members_of(const grid_state *grid, int32_t node) {
    const members all = {node, followers_of(grid, node)};
    return all;
}

SHOAL_FN members at_most(members all, int32_t followers) {
    all.followers.end = all.followers.begin + SHOAL_MIN(length_of(all.followers), followers);
    return all;
}

/* Member 0 is the leader. */
SHOAL_FN point member_point(const grid_state *grid, members of, int64_t member) {
    return packed_point(grid, member == 0 ? of.leader : (int32_t)(of.followers.begin + member - 1));
}

SHOAL_FN bool reaches_members(const grid_state *grid, point p, members of) {
    return are_neighbors(&grid->reach, p, packed_point(grid, of.leader)) ||
           has_neighbor(grid, &grid->packed.points, of.followers, p);
}

SHOAL_FN bool members_touch(const grid_state *grid, members a, members b) {
    for (int32_t member = 0; member <= length_of(a.followers); member++)
        if (reaches_members(grid, member_point(grid, a, member), b))
            return true;
    return false;
}

SHOAL_FN void defer_pair(const grid_state *grid, int32_t a, int32_t b) {
    /* Looking first keeps the counter from overflowing. */
    int32_t slot = racy_load(&grid->counters->heavy_pairs);
    if (slot < grid->heavy_capacity)
        slot = atomic_add(&grid->counters->heavy_pairs, 1);
    if (slot < grid->heavy_capacity) {
        const node_pair pair = {a, b};
        grid->heavy_pairs[slot] = pair;
    } else {
        racy_store(&grid->counters->crowded, 1);
    }
}

/* For two nodes with different roots in the snapshot. Returns whether they are united now. */
SHOAL_FN bool link_light_pair(const grid_state *grid, members own, members other) {
    const int32_t most = SHOAL_MAX(length_of(own.followers), length_of(other.followers));
    if (members_touch(grid, at_most(own, LIGHT_FOLLOWERS), at_most(other, LIGHT_FOLLOWERS))) {
        unite(grid->parent, own.leader, other.leader);
        return true;
    }
    if (most <= LIGHT_FOLLOWERS)
        return false;
    if (known_united(grid->parent, own.leader, other.leader))
        return true;
    if (SHOAL_MIN(length_of(own.followers), length_of(other.followers)) > HEAVY_FOLLOWERS)
        racy_store(&grid->counters->may_be_crowded, 1);
    defer_pair(grid, own.leader, other.leader);
    return false;
}

/* `apart` has a bit for each of `nodes` that the snapshot has in another set. */
SHOAL_FN void link_apart(const grid_state *grid, uint32_t lanes, members own, range nodes,
                         uint32_t apart) {
    const int32_t *roots = grid->root + nodes.begin;
    for (; any_lane(lanes, apart != 0); apart &= apart - 1) {
        if (!apart)
            continue;
        const int k = lowest_bit(apart);
        if (link_light_pair(grid, own, members_of(grid, nodes.begin + k)))
            apart &= differing_mask(roots, length_of(nodes), roots[k]) | 1U << k;
    }
}

SHOAL_FN void link_heavy_pair(const grid_state *grid, node_pair pair, int lane) {
    if (known_united(grid->parent, pair.a, pair.b))
        return;
    const members a = members_of(grid, pair.a), b = members_of(grid, pair.b);
    const bool a_is_larger = length_of(a.followers) > length_of(b.followers);
    const members larger = a_is_larger ? a : b, smaller = a_is_larger ? b : a;
    if (length_of(smaller.followers) > HEAVY_FOLLOWERS) {
        racy_store(&grid->counters->crowded, 1);
        return;
    }
    if (lane > length_of(larger.followers))
        return;
    const box around = box_of_range(&grid->packed.points, smaller.followers,
                                    box_of_point(packed_point(grid, smaller.leader)));
    for (int64_t member = lane; member <= length_of(larger.followers); member += TEAM_SIZE) {
        const point p = member_point(grid, larger, member);
        if (reaches_box(&grid->reach, p, around) && reaches_members(grid, p, smaller)) {
            unite(grid->parent, pair.a, pair.b);
            return;
        }
    }
}

SHOAL_FN void link_heavy_pairs(const grid_state *grid, int32_t team, int lane) {
    const int32_t pairs = SHOAL_MIN(grid->counters->heavy_pairs, grid->heavy_capacity);
    for (int32_t k = team; k < pairs; k += grid->heavy_teams)
        link_heavy_pair(grid, grid->heavy_pairs[k], lane);
}
