/* Where each path waits for the one before, rounds would take quadratic time.
 *
 * Deleting nodes only lowers values, so an old value is an upper bound. The nodes wait in a heap by
 * theirs. The top one's is brought up to date along its best path alone, and if it has not fallen,
 * no other node can have more. */
#include "tracks/in_turn.h"

#include "core/array.h"
#include "core/call.h"
#include "core/device.h"
#include "core/staging.h"

enum {
    /* After so many looks at a node's arcs, all its successors are brought up to date. */
    LAZY_LOOKS = 8,
    STEPS_BETWEEN_POLLS = 1 << 16,
};

typedef struct out_arc {
    double score;
    int32_t target;
} out_arc;

typedef struct turn_node {
    double value;
    int32_t next;
    int32_t turn; /* in which those were last right; TAKEN once it is in a path */
} turn_node;

enum { TAKEN = -1 };

typedef struct heap_entry {
    double value;
    int32_t node;
} heap_entry;

typedef struct pending_node {
    int32_t node;
    int64_t looks;
} pending_node;

typedef struct turn_walk {
    int32_t count, turn;
    int32_t waiting, open; /* the heap's entries, and those of them that are not taken */
    int64_t edges, steps;
    int64_t *starts; /* of each node's arcs */
    out_arc *arcs;
    turn_node *nodes;
    heap_entry *heap;
    pending_node *pending;
} turn_walk;

static void plan_walk(scratch_plan *plan, void *opaque) {
    turn_walk *walk = opaque;
    walk->starts = PLAN_ARRAY(plan, int64_t, (int64_t)walk->count + 1);
    walk->arcs = PLAN_ARRAY(plan, out_arc, walk->edges);
    walk->nodes = PLAN_ARRAY(plan, turn_node, walk->count);
    walk->heap = PLAN_ARRAY(plan, heap_entry, walk->count);
    walk->pending = PLAN_ARRAY(plan, pending_node, walk->count);
}

/* The rounds list arcs by their targets. This counts them by source, and then files them. */
static void list_arcs(turn_walk *walk, const walk_node *nodes, const arc *arcs) {
    memset(walk->starts, 0, sizeof *walk->starts * ((size_t)walk->count + 1));
    for (int files = 0; files < 2; files++) {
        for (int32_t node = 0; node < walk->count; node++)
            for (uint64_t k = nodes[node].open ? nodes[node].first_arc : NO_ARC; k != NO_ARC;
                 k = arcs[k].next)
                if (files)
                    walk->arcs[--walk->starts[arcs[k].source]] = (out_arc){arcs[k].score, node};
                else
                    walk->starts[arcs[k].source]++;
        for (int32_t node = 0; node < walk->count && !files; node++)
            walk->starts[node + 1] += walk->starts[node];
    }
}

static bool comes_first(heap_entry a, heap_entry b) {
    return a.value > b.value || (a.value == b.value && a.node < b.node);
}

static void sift_down(turn_walk *walk, int64_t at, heap_entry entry) {
    for (int64_t child; (child = 2 * at + 1) < walk->waiting; at = child) {
        child += child + 1 < walk->waiting && comes_first(walk->heap[child + 1], walk->heap[child]);
        if (!comes_first(walk->heap[child], entry))
            break;
        walk->heap[at] = walk->heap[child];
    }
    walk->heap[at] = entry;
}

static void order_heap(turn_walk *walk) {
    for (int32_t at = walk->waiting / 2 - 1; at >= 0; at--)
        sift_down(walk, at, walk->heap[at]);
}

static void fill_heap(turn_walk *walk, const walk_node *nodes) {
    for (int32_t node = 0; node < walk->count; node++) {
        const double value = nodes[node].open ? value_of(&nodes[node]) : 0;
        walk->nodes[node] = (turn_node){value, NO_NODE, nodes[node].open ? 0 : TAKEN};
        if (nodes[node].open)
            walk->heap[walk->waiting++] = (heap_entry){value, node};
    }
    walk->open = walk->waiting;
    order_heap(walk);
}

/* Most nodes are taken as part of another's path. Removing them together saves a sift for each. */
static void drop_taken(turn_walk *walk) {
    int32_t kept = 0;
    for (int32_t at = 0; at < walk->waiting; at++)
        if (walk->nodes[walk->heap[at].node].turn != TAKEN)
            walk->heap[kept++] = walk->heap[at];
    walk->waiting = kept;
    order_heap(walk);
}

/* By the successors' values as they stand. */
static heap_entry best_step(turn_walk *walk, int32_t node) {
    heap_entry best = {0, NO_NODE};
    for (int64_t k = walk->starts[node]; k < walk->starts[node + 1]; k++, walk->steps++) {
        const out_arc step = walk->arcs[k];
        const heap_entry through = {step.score + walk->nodes[step.target].value, step.target};
        if (walk->nodes[step.target].turn != TAKEN && comes_first(through, best))
            best = through;
    }
    return best;
}

static bool is_stale(const turn_walk *walk, int32_t node) {
    return node != NO_NODE && walk->nodes[node].turn != TAKEN &&
           walk->nodes[node].turn != walk->turn;
}

static void update(turn_walk *walk, int32_t start) {
    walk->pending[0] = (pending_node){start, 0};
    for (int32_t depth = 0; depth >= 0;) {
        pending_node *own = &walk->pending[depth];
        const int64_t in_order = walk->starts[own->node] + own->looks++ - LAZY_LOOKS;
        const bool is_eager =
            in_order >= walk->starts[own->node] && in_order < walk->starts[own->node + 1];
        const heap_entry best =
            is_eager ? (heap_entry){0, walk->arcs[in_order].target} : best_step(walk, own->node);
        if (is_stale(walk, best.node)) {
            walk->pending[++depth] = (pending_node){best.node, 0};
        } else if (!is_eager) {
            walk->nodes[own->node] = (turn_node){best.value, best.node, walk->turn};
            depth--;
        }
    }
}

static void take_path(turn_walk *walk, int32_t start, int32_t *parent) {
    int32_t lowest = start;
    for (int32_t node = start; node != NO_NODE; node = walk->nodes[node].next)
        lowest = SHOAL_MIN(lowest, node);
    for (int32_t node = start; node != NO_NODE; node = walk->nodes[node].next) {
        walk->nodes[node].turn = TAKEN;
        parent[node] = lowest;
        walk->open--;
    }
    walk->turn++;
}

static void take_paths(shoal_context *context, turn_walk *walk, int32_t *parent) {
    for (walk->turn = 1; walk->waiting > 0;) {
        const heap_entry top = walk->heap[0];
        const turn_node *node = &walk->nodes[top.node];
        if (is_stale(walk, top.node) && !(node->value < top.value))
            update(walk, top.node);
        if (node->turn != TAKEN && !(node->value < top.value))
            take_path(walk, top.node, parent);
        sift_down(walk, 0,
                  node->turn == TAKEN ? walk->heap[--walk->waiting]
                                      : (heap_entry){node->value, top.node});
        if (walk->open < walk->waiting / 2)
            drop_taken(walk);
        if (++walk->steps < STEPS_BETWEEN_POLLS)
            continue;
        walk->steps = 0;
        if (!shoal_call_poll(context, 1 - (double)walk->open / walk->count))
            return;
    }
}

static shoal_array bytes_on(shoal_device device, void *memory, size_t each, int64_t count) {
    shoal_array bytes = shoal_vector(memory, SHOAL_UINT8, (int64_t)each * count);
    bytes.device = device;
    return bytes;
}

void shoal_walk_in_turn(shoal_context *context, const tracks_state *state) {
    const shoal_device device = context->computes_on;
    turn_walk walk = {.count = state->graph.nodes, .edges = state->graph.edges.count};
    const shoal_array given[] = {bytes_on(device, state->walk, sizeof *state->walk, walk.count),
                                 bytes_on(device, state->arcs, sizeof *state->arcs, walk.edges),
                                 bytes_on(device, state->sets.parent, sizeof(int32_t), walk.count)};
    shoal_call_move_to(context, HOST_DEVICE);
    const shoal_array nodes = shoal_stage_packed_input(context, &given[0]),
                      arcs = shoal_stage_packed_input(context, &given[1]),
                      parent = shoal_stage_packed_input(context, &given[2]);
    if (shoal_reserve_planned(context, plan_walk, &walk)) {
        list_arcs(&walk, nodes.data, arcs.data);
        fill_heap(&walk, nodes.data);
        take_paths(context, &walk, parent.data);
    }
    shoal_move(context, &parent, &given[2]);
    shoal_call_move_to(context, device);
}
