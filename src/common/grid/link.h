/* Kernels that unite the nodes. Each pass does what is cheap and hands on the rest:
 *
 *   link_sample      a few leader-to-leader links a node, which join nearly all that belongs together
 *   link_rest        the pairs of small nodes that the sample left in different sets
 *   link_heavy_pair  pairs of larger nodes, a team of threads to each
 *   crowds.h         pairs of huge nodes, through a tree of boxes */
#pragma once

#include "common/grid/search.h"
#include "common/union_find.h"

enum {
    /* More links a row leave link_rest less to do, but most of them find one set already. */
    SAMPLED_LINKS = 1,
    /* The most followers of each node that one thread tests all against all. */
    LIGHT_FOLLOWERS = 7,
    /* The most followers of the smaller node that a team tests against all of the larger. */
    HEAVY_FOLLOWERS = 1024,
};

/* The nodes of one row that lie behind `node`. */
SHOAL_FN range nodes_behind(const grid_state *grid, int32_t node, uint64_t key, int row) {
    range nodes = row_range(grid, key, row);
    if (row == 0)
        nodes.end = node;
    return nodes;
}

/* Returns whether the node may have links that this pass did not make. */
SHOAL_FN bool link_sample(const grid_state *grid, int32_t node) {
    const uint64_t key = grid->packed.keys[node];
    const point leader = packed_point(grid, node);
    const bool has_followers = length_of(followers_of(grid, node)) > 0;
    bool unfinished = false;
    int32_t root = node;
    for (int row = 0; row < ROWS_BEHIND; row++) {
        const range nodes = nodes_behind(grid, node, key, row);
        if (nodes.begin == nodes.end)
            continue;
        uint32_t near = near_leaders(grid, nodes, leader);
        for (int link = 0; link < SAMPLED_LINKS && near; link++, near &= near - 1)
            root = unite(grid->parent, root, nodes.begin + lowest_bit(near));
        unfinished |= near || has_followers || length_of(followers_of_nodes(grid, nodes)) > 0;
    }
    return unfinished;
}

SHOAL_FN void snapshot_root(const grid_state *grid, int32_t node) {
    grid->root[node] = find_root(grid->parent, node);
}

SHOAL_FN void list_unfinished(const grid_state *grid, int32_t node) {
    if (is_marked(grid->unfinished, node))
        grid->unfinished_nodes[rank_of(grid->unfinished, node)] = node;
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
    int32_t slot = racy_load(&grid->tally->heavy_pairs);
    if (slot < grid->heavy_capacity)
        slot = atomic_add(&grid->tally->heavy_pairs, 1);
    if (slot < grid->heavy_capacity) {
        const node_pair pair = {a, b};
        grid->heavy_pairs[slot] = pair;
    } else {
        racy_store(&grid->tally->crowded, 1);
    }
}

SHOAL_FN void link_rest(const grid_state *grid, int32_t item) {
    const int32_t node = grid->unfinished_nodes[item];
    const uint64_t key = grid->packed.keys[node];
    const int32_t root = grid->root[node];
    const members own = members_of(grid, node);
    int32_t just_joined = root;
    for (int row = 0; row < ROWS_BEHIND; row++) {
        const range nodes = nodes_behind(grid, node, key, row);
        uint32_t apart = differing_mask(grid->root + nodes.begin, length_of(nodes), root);
        for (; apart; apart &= apart - 1) {
            const members other = members_of(grid, nodes.begin + lowest_bit(apart));
            const int32_t other_root = grid->root[other.leader];
            if (other_root == just_joined)
                continue;
            const int32_t most = SHOAL_MAX(length_of(own.followers), length_of(other.followers));
            if (most > 0 && known_united(grid->parent, root, other_root)) {
                just_joined = other_root;
            } else if (members_touch(grid, at_most(own, LIGHT_FOLLOWERS),
                                     at_most(other, LIGHT_FOLLOWERS))) {
                unite(grid->parent, root, other_root);
                just_joined = other_root;
            } else if (most > LIGHT_FOLLOWERS) {
                defer_pair(grid, node, other.leader);
            }
        }
    }
}

SHOAL_FN void link_heavy_pair(const grid_state *grid, int32_t item, int lane) {
    const node_pair pair = grid->heavy_pairs[item];
    if (known_united(grid->parent, pair.a, pair.b))
        return;
    const members a = members_of(grid, pair.a), b = members_of(grid, pair.b);
    const bool a_is_larger = length_of(a.followers) > length_of(b.followers);
    const members larger = a_is_larger ? a : b, smaller = a_is_larger ? b : a;
    if (length_of(smaller.followers) > HEAVY_FOLLOWERS) {
        racy_store(&grid->tally->crowded, 1);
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
