/* Track building against twins that follow docs/graphs.md word for word. */
#include <math.h>

#include "core/context.h"
#include "graph/graph_support.h"

typedef struct scored_graph {
    graph shape;
    double *scores, *order; /* order may be NULL */
    shoal_track_options options;
} scored_graph;

static const double *sorting_by;

static int compare_nodes(const void *first, const void *second) {
    const int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    if (sorting_by && sorting_by[a] != sorting_by[b])
        return sorting_by[a] < sorting_by[b] ? -1 : 1;
    return (a > b) - (a < b);
}

static graph empty_like(const graph *given) {
    return (graph){temporary((size_t)(given->edges + given->nodes) * 2, sizeof(int64_t)), 0,
                   given->nodes};
}

static void add_edge(graph *to, int64_t source, int64_t target) {
    to->ids[2 * to->edges] = source;
    to->ids[2 * to->edges++ + 1] = target;
}

/* The edges that pass the cut, pointed outwards. */
static scored_graph after_cut(const scored_graph *given) {
    scored_graph kept = *given;
    kept.shape = empty_like(&given->shape);
    kept.scores = temporary((size_t)given->shape.edges, sizeof(double));
    for (int64_t edge = 0; edge < given->shape.edges; edge++) {
        int32_t ends[] = {(int32_t)given->shape.ids[2 * edge],
                          (int32_t)given->shape.ids[2 * edge + 1]};
        if (given->order)
            qsort(ends, 2, sizeof *ends, compare_nodes);
        if (given->scores[edge] > given->options.cut &&
            (given->options.method != SHOAL_TRACKS_WALK || ends[0] != ends[1])) {
            kept.scores[kept.shape.edges] = given->scores[edge];
            add_edge(&kept.shape, ends[0], ends[1]);
        }
    }
    return kept;
}

typedef struct rivals {
    bool any, better, equal_and_earlier;
} rivals;

static rivals rivals_of(const scored_graph *given, int64_t edge) {
    const int64_t *ids = given->shape.ids;
    rivals found = {0};
    for (int64_t other = 0; other < given->shape.edges; other++)
        if (other != edge &&
            (ids[2 * other] == ids[2 * edge] || ids[2 * other + 1] == ids[2 * edge + 1])) {
            found.any = true;
            found.better |= given->scores[other] > given->scores[edge];
            found.equal_and_earlier |= given->scores[other] == given->scores[edge] && other < edge;
        }
    return found;
}

static graph without_junctions(const scored_graph *given) {
    graph links = empty_like(&given->shape);
    for (int64_t edge = 0; edge < given->shape.edges; edge++) {
        const rivals found = rivals_of(given, edge);
        if (!found.better && !found.equal_and_earlier)
            add_edge(&links, given->shape.ids[2 * edge], given->shape.ids[2 * edge + 1]);
    }
    return links;
}

/* Takes the best path of all, by relaxing every edge until no value changes. */
static bool take_best_path(const scored_graph *given, bool *usable, double *values, graph *links) {
    const int64_t *ids = given->shape.ids, edges = given->shape.edges, nodes = given->shape.nodes;
    memset(values, 0, sizeof *values * (size_t)nodes);
    for (bool changed = true; changed;) {
        changed = false;
        for (int64_t k = 0; k < edges; k++)
            if (usable[k] && given->scores[k] + values[ids[2 * k + 1]] > values[ids[2 * k]]) {
                values[ids[2 * k]] = given->scores[k] + values[ids[2 * k + 1]];
                changed = true;
            }
    }
    int64_t node = 0;
    for (int64_t start = 1; start < nodes; start++)
        node = values[start] > values[node] ? start : node;
    const bool found = values[node] > 0;
    while (found && node < nodes) {
        int64_t next = nodes;
        for (int64_t k = 0; k < edges; k++) {
            if (usable[k] && ids[2 * k] == node && values[node] > 0 && ids[2 * k + 1] < next &&
                given->scores[k] + values[ids[2 * k + 1]] == values[node])
                next = ids[2 * k + 1];
            usable[k] &= ids[2 * k] != node && ids[2 * k + 1] != node;
        }
        if (next < nodes)
            add_edge(links, node, next);
        node = next;
    }
    return found;
}

static graph walked(const scored_graph *given) {
    const graph *shape = &given->shape;
    graph links = empty_like(shape);
    int32_t *component = temporary((size_t)shape->nodes, sizeof *component);
    bool *branched = temporary((size_t)shape->nodes, 1),
         *usable = temporary((size_t)shape->edges, 1);
    label_by_spreading(shape, component);
    for (int64_t edge = 0; edge < shape->edges; edge++)
        branched[component[shape->ids[2 * edge]]] |= rivals_of(given, edge).any;
    for (int64_t edge = 0; edge < shape->edges; edge++)
        if (branched[component[shape->ids[2 * edge]]])
            usable[edge] =
                given->scores[edge] > given->options.walk_add ||
                (given->scores[edge] >= given->options.walk_min && !rivals_of(given, edge).better);
        else
            add_edge(&links, shape->ids[2 * edge], shape->ids[2 * edge + 1]);
    double *values = temporary((size_t)shape->nodes, sizeof *values);
    while (take_best_path(given, usable, values, &links)) {
    }
    return links;
}

/* `labels` holds the candidates, numbered by lowest node. */
static void check_tracks(const scored_graph *given, int32_t *labels, int32_t candidates) {
    const int64_t count = given->shape.nodes;
    int32_t *sizes = temporary((size_t)candidates, sizeof *sizes);
    int32_t *track_of = temporary((size_t)candidates, sizeof *track_of), tracks = 0;
    int64_t *offsets = temporary((size_t)candidates + 1, sizeof *offsets);
    for (int64_t node = 0; node < count; node++)
        sizes[labels[node]]++;
    for (int32_t k = 0; k < candidates; k++) {
        track_of[k] = sizes[k] >= given->options.min_size ? tracks++ : -1;
        offsets[tracks] += track_of[k] < 0 ? 0 : offsets[tracks - 1] + sizes[k];
    }
    int32_t *nodes = temporary((size_t)count, sizeof *nodes);
    for (int32_t node = 0; node < count; node++) {
        const int32_t candidate = labels[node];
        labels[node] = track_of[candidate];
        if (labels[node] >= 0)
            nodes[offsets[labels[node]] + --sizes[candidate]] = node;
    }
    for (int32_t track = 0; track < tracks; track++)
        qsort(nodes + offsets[track], (size_t)(offsets[track + 1] - offsets[track]), sizeof *nodes,
              compare_nodes);

    shoal_track_options options = given->options;
    options.order = given->order ? upload(shoal_vector(given->order, SHOAL_FLOAT64, count)) : NULL;
    options.offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, tracks + 1));
    options.nodes = poisoned(shoal_vector(NULL, SHOAL_INT32, offsets[tracks]));
    const shoal_array *found = poisoned(shoal_vector(NULL, SHOAL_INT32, count));
    shoal_track_info info = {.size = sizeof info};
    CHECK_OK(shoal_build_tracks(
        context, upload_edges(&given->shape, count % 2 ? SHOAL_INT32 : SHOAL_INT64),
        upload(shoal_vector(given->scores, SHOAL_FLOAT64, given->shape.edges)), &options, found,
        &info));
    CHECK(memcmp(download(found)->data, labels, sizeof *labels * (size_t)count) == 0);
    CHECK(info.n_tracks == tracks && info.n_nodes_in_tracks == offsets[tracks]);
    CHECK(memcmp(download(options.offsets)->data, offsets,
                 sizeof *offsets * (size_t)(tracks + 1)) == 0);
    CHECK(memcmp(download(options.nodes)->data, nodes, sizeof *nodes * (size_t)offsets[tracks]) ==
          0);
}

static scored_graph with_scores(graph shape, shoal_track_method method, bool ordered) {
    scored_graph made = {shape,
                         temporary((size_t)shape.edges, sizeof(double)),
                         ordered ? temporary((size_t)shape.nodes, sizeof(double)) : NULL,
                         {0}};
    shoal_track_options_init(&made.options, sizeof made.options);
    made.options.method = method;
    sorting_by = made.order;
    return made;
}

/* Few distinct scores and orders make many ties. */
static void random_graphs(void) {
    static const double few[] = {NAN, -2, -0.5, -0.0, 0, 0.1, 0.25, 0.5, 0.6, 0.75, 1};
    static const double edges_per_node[] = {0, 0.5, 1, 1.5, 4}, cuts[] = {-INFINITY, -1, 0.05, 0.5};
    for (int round = 0; round < 600; round++) {
        if (!case_is_due())
            continue;
        const int64_t nodes = 1 + random_below(round % 20 < 3 ? 1500 : 60);
        const shoal_track_method method = (shoal_track_method)(round % 3);
        scored_graph given =
            with_scores(random_graph((int64_t)((double)nodes * PICK(edges_per_node)), nodes),
                        method, method == SHOAL_TRACKS_WALK || random_below(2));
        const bool ties = random_below(2);
        for (int64_t edge = 0; edge < given.shape.edges; edge++)
            given.scores[edge] = ties ? PICK(few) : random_uniform(-0.2, 1);
        for (int64_t node = 0; given.order && node < nodes; node++)
            given.order[node] = ties ? few[1 + random_below(5)] : random_uniform(-1, 1);
        given.options.cut = PICK(cuts);
        given.options.min_size = 1 + random_below(4);
        if (random_below(3) == 0)
            given.options.walk_min = given.options.walk_add = -0.5;
        describe_case("round %d: method %d, %d nodes", round, (int)method, (int)nodes);
        CHECK_OK(shoal_context_set_threads(context, 1 + round % 4));

        const scored_graph kept = after_cut(&given);
        const graph links = method == SHOAL_TRACKS_COMPONENTS  ? kept.shape
                            : method == SHOAL_TRACKS_JUNCTIONS ? without_junctions(&kept)
                                                               : walked(&kept);
        int32_t *labels = temporary((size_t)nodes, sizeof *labels);
        check_tracks(&given, labels, label_by_spreading(&links, labels));
    }
}

/* A shuffled path with a weaker spur at every tenth node. The walk must go down all of it. */
static void a_long_track_with_spurs(void) {
    enum { LENGTH = 50000, SPURS = LENGTH / 10, NODES = LENGTH + SPURS };
    for (shoal_track_method method = SHOAL_TRACKS_JUNCTIONS; method <= SHOAL_TRACKS_WALK;
         method++) {
        scored_graph given = with_scores(new_graph(NODES - 1, NODES), method, true);
        int32_t *path = temporary(LENGTH, sizeof *path), *labels = temporary(NODES, sizeof *labels);
        for (int32_t k = 0; k < LENGTH; k++) {
            const int64_t place = random_below(k + 1);
            path[k] = path[place];
            path[place] = k;
        }
        given.shape.edges = 0;
        for (int32_t k = 0; k < LENGTH; k++) {
            given.order[path[k]] = k;
            if (k > 0) {
                given.scores[given.shape.edges] = 0.9;
                add_edge(&given.shape, path[k], path[k - 1]);
            }
            if (k % 10 == 0) {
                given.order[LENGTH + k / 10] = k + 0.5;
                labels[LENGTH + k / 10] = 1 + k / 10;
                given.scores[given.shape.edges] = 0.7;
                add_edge(&given.shape, path[k], LENGTH + k / 10);
            }
        }
        check_tracks(&given, labels, 1 + SPURS);
    }
}

/* Each source wants the target before its own, so each round frees only the next pair. */
static void a_ladder_takes_many_rounds(void) {
    enum { RUNGS = 40 };
    scored_graph given = with_scores(new_graph(2 * RUNGS, 2 * RUNGS), SHOAL_TRACKS_WALK, true);
    int32_t *labels = temporary(2 * RUNGS, sizeof *labels);
    given.shape.edges = 0;
    given.options.min_size = 2;
    for (int32_t rung = 0; rung < RUNGS; rung++) {
        given.order[2 * rung + 1] = 1;
        labels[2 * rung] = labels[2 * rung + 1] = rung;
        for (int32_t target = rung ? 2 * rung - 1 : 1; target <= 2 * rung + 1; target += 2) {
            given.scores[given.shape.edges] = 1;
            add_edge(&given.shape, 2 * rung, target);
        }
    }
    check_tracks(&given, labels, RUNGS);
}

/* Layers of hits with tied scores, or with edges that go anywhere, and a hub before them. Their
 * paths wait for each other, so the last are taken in turn. */
static void tangled_layers(void) {
    enum { WIDTH = 90, LAYERS = 6, HUB = WIDTH * LAYERS, NODES = HUB + 1, EDGES = 3 * HUB };
    context->hooks.forced_method = true;
    for (int round = 0; round < 12; round++) {
        scored_graph given = with_scores(new_graph(EDGES, NODES), SHOAL_TRACKS_WALK, true);
        given.shape.edges = 0;
        given.options.min_size = 1;
        given.order[HUB] = -1;
        for (int64_t k = 0; k < EDGES; k++) {
            const int64_t source = k / 3 % (HUB - WIDTH), layer = source / WIDTH;
            const int64_t across = round % 2 ? random_below(WIDTH) : (source + k % 3) % WIDTH;
            given.order[k / 3] = (double)(k - k % 3);
            given.scores[k] = round % 3 ? random_uniform(0.7, 1) : 1;
            if (k < 3 * (HUB - WIDTH))
                add_edge(&given.shape, source, (layer + 1) * WIDTH + across);
            else
                add_edge(&given.shape, HUB, k % (2 * WIDTH));
        }
        const graph links = walked(&given);
        int32_t *labels = temporary(NODES, sizeof *labels);
        check_tracks(&given, labels, label_by_spreading(&links, labels));
    }
}

/* Tenths round as they are summed, so paths that are level on paper differ in the last bit. A huge
 * score hides those after it. Each graph is small enough to end in rounds. */
static void rivals_that_differ_by_rounding(void) {
    enum { WIDTH = 3, LAYERS = 7, NODES = WIDTH * LAYERS, EDGES = 2 * (NODES - WIDTH) };
    static const double tenths[] = {0.1, 0.2, 0.3, 0.4, 0.7}, huge[] = {0x1p51, 0x1p53, INFINITY};
    for (int round = 0; round < 1500; round++) {
        if (!case_is_due())
            continue;
        scored_graph given = with_scores(new_graph(EDGES, NODES), SHOAL_TRACKS_WALK, true);
        given.shape.edges = 0;
        given.options.min_size = 1;
        given.options.cut = given.options.walk_add = 0;
        for (int64_t k = 0; k < EDGES; k++) {
            given.scores[k] = round % 2 && random_below(12) == 0 ? PICK(huge) : PICK(tenths);
            add_edge(&given.shape, k / 2, (k / 2 / WIDTH + 1) * WIDTH + random_below(WIDTH));
        }
        describe_case("round %d", round);
        const graph links = walked(&given);
        int32_t *labels = temporary(NODES, sizeof *labels);
        check_tracks(&given, labels, label_by_spreading(&links, labels));
    }
}

static void bad_input_is_named(void) {
    for (shoal_track_method method = 0; method <= SHOAL_TRACKS_WALK; method++) {
        scored_graph given = with_scores(random_graph(3000, 50), method, true);
        shoal_track_options *options = &given.options;
        const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, 50));
        const shoal_array *edges = upload_edges(&given.shape, SHOAL_INT64);
        if (method == SHOAL_TRACKS_WALK)
            CHECK_FAILS(shoal_build_tracks(context, edges, NULL, options, labels, NULL),
                        SHOAL_ERROR_VALUE, "needs an order");
        options->order = upload(shoal_vector(given.order, SHOAL_FLOAT64, 50));
        CHECK_OK(shoal_build_tracks(context, edges, NULL, options, labels, NULL));
        options->min_size = 1;
        options->offsets = poisoned(shoal_vector(NULL, SHOAL_INT64, 51));
        options->nodes = poisoned(shoal_vector(NULL, SHOAL_INT32, 49));
        CHECK_FAILS(shoal_build_tracks(context, edges, NULL, options, labels, NULL),
                    SHOAL_ERROR_VALUE, "with 50 nodes, but");
        given.shape.ids[2 * 2345 + 1] = 50;
        CHECK_FAILS(shoal_build_tracks(context, upload_edges(&given.shape, SHOAL_INT64), NULL,
                                       options, labels, NULL),
                    SHOAL_ERROR_VALUE, "edge 2345 has");
        given.order[7] = NAN;
        options->order = upload(shoal_vector(given.order, SHOAL_FLOAT64, 50));
        CHECK_FAILS(shoal_build_tracks(context, edges, NULL, options, labels, NULL),
                    SHOAL_ERROR_VALUE, "order is NaN for node 7");
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(random_graphs),
                                 TEST(a_long_track_with_spurs),
                                 TEST(a_ladder_takes_many_rounds),
                                 TEST(tangled_layers),
                                 TEST(rivals_that_differ_by_rounding),
                                 TEST(bad_input_is_named)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
