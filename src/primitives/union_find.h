/* Lock-free union-find. A parent is never above its child, so there are no cycles and each set's
 * root is its lowest member, whatever order the threads ran in.
 *
 * An old parent is still in the same set, so loads may be stale: the compare-and-swap that hooks a
 * root fails if it is a root no longer, and says where to go on. */
#pragma once

#include "core/portable.h"

/* Points each node on the way at its grandparent. A root and its children take the same branch. */
SHOAL_FN int32_t find_root(int32_t *parent, int32_t node) {
    int32_t up = racy_load(&parent[node]);
    for (int32_t further; (further = racy_load(&parent[up])) != up; node = up, up = further)
        racy_store(&parent[node], further);
    return up;
}

/* Returns a member at or near the root of the joined set: a good start for the next call. */
SHOAL_FN int32_t unite(int32_t *parent, int32_t a, int32_t b) {
    a = find_root(parent, a);
    b = find_root(parent, b);
    while (a != b) {
        const int32_t high = SHOAL_MAX(a, b);
        b = SHOAL_MIN(a, b);
        const int32_t seen = compare_and_swap(&parent[high], high, b);
        if (seen == high)
            break;
        a = find_root(parent, seen);
    }
    return b;
}

/* Unites without searching first, which saves round trips while most nodes are still roots. A node
 * that is no root keeps the lower of its parent and `b`, and those two are united next. */
SHOAL_FN void unite_unseen(int32_t *parent, int32_t a, int32_t b) {
    enum { BLIND_STEPS = 24 }; /* they shorten no path, so a long climb goes to `unite` */
    for (int step = 0; a != b; step++) {
        if (step == BLIND_STEPS) {
            unite(parent, a, b);
            return;
        }
        const int32_t high = SHOAL_MAX(a, b);
        b = SHOAL_MIN(a, b);
        a = (int32_t)atomic_min((uint32_t *)&parent[high], (uint32_t)b);
        if (a == high)
            return;
    }
}

/* True is certain. False may be out of date while other threads unite. */
SHOAL_FN bool known_united(int32_t *parent, int32_t a, int32_t b) {
    return find_root(parent, a) == find_root(parent, b);
}
