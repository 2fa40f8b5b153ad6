/* Connected components against a plain twin, and on shapes with known answers. */
#include "support.h"

typedef struct graph {
    int64_t *ids; /* edge by edge: source, target */
    int64_t edges, nodes;
} graph;

static graph new_graph(int64_t edges, int64_t nodes) {
    release_temporaries();
    return (graph){temporary((size_t)edges * 2, sizeof(int64_t)), edges, nodes};
}

static const shoal_array *upload_edges(const graph *given, shoal_dtype dtype) {
    const size_t bytes = dtype == SHOAL_INT64 ? sizeof(int64_t) : sizeof(int32_t);
    shoal_array view =
        shoal_matrix(temporary((size_t)given->edges * 2, bytes), dtype, 2, given->edges);
    view.strides[0] = (int64_t)bytes;
    view.strides[1] = 2 * (int64_t)bytes;
    for (int64_t k = 0; k < 2 * given->edges; k++)
        if (dtype == SHOAL_INT64)
            ((int64_t *)view.data)[k] = given->ids[k];
        else
            ((int32_t *)view.data)[k] = (int32_t)given->ids[k];
    return upload(view);
}

static void check_labels(const graph *given, shoal_dtype dtype, const int32_t *expected,
                         int64_t components) {
    const shoal_array found =
        shoal_vector(temporary((size_t)given->nodes, sizeof(int32_t)), SHOAL_INT32, given->nodes);
    memset(found.data, 0x5a, sizeof(int32_t) * (size_t)given->nodes);
    const shoal_array *labels = upload(found);
    shoal_components_info info = {.size = sizeof info};
    CHECK_OK(shoal_connected_components(context, upload_edges(given, dtype), labels, &info));
    CHECK_OK(shoal_copy(context, labels, &found));
    CHECK(info.n_components == components && info.device.type == device.type);
    CHECK(memcmp(found.data, expected, sizeof(int32_t) * (size_t)given->nodes) == 0);
}

/* Spreads the lowest id along the edges until nothing changes, then numbers those ids. */
static int32_t label_by_spreading(const graph *given, int32_t *labels) {
    for (int32_t node = 0; node < given->nodes; node++)
        labels[node] = node;
    for (bool changed = true; changed;) {
        changed = false;
        for (int64_t end = 0; end < 2 * given->edges; end++)
            if (labels[given->ids[end]] > labels[given->ids[end ^ 1]]) {
                labels[given->ids[end]] = labels[given->ids[end ^ 1]];
                changed = true;
            }
    }
    int32_t components = 0;
    for (int32_t node = 0; node < given->nodes; node++)
        labels[node] = labels[node] == node ? components++ : labels[labels[node]];
    return components;
}

static void random_graphs(void) {
    static const double edges_per_node[] = {0, 0.2, 0.5, 1, 6};
    for (int round = 0; round < 150; round++) {
        const int64_t nodes = 1 + random_below(round % 3 ? 20000 : 40);
        const graph given = new_graph((int64_t)((double)nodes * edges_per_node[round % 5]), nodes);
        int64_t greatest = -1, counted = -1;
        for (int64_t k = 0; k < 2 * given.edges; k++) {
            given.ids[k] = random_below(1 + random_below(nodes));
            greatest = given.ids[k] > greatest ? given.ids[k] : greatest;
        }
        if (!case_is_due())
            continue;
        const shoal_dtype dtype = round % 2 ? SHOAL_INT32 : SHOAL_INT64;
        int32_t *expected = temporary((size_t)nodes, sizeof *expected);
        CHECK_OK(shoal_context_set_threads(context, 1 + round % 4));
        check_labels(&given, dtype, expected, label_by_spreading(&given, expected));
        CHECK_OK(shoal_count_nodes(context, upload_edges(&given, dtype), &counted));
        CHECK(counted == greatest + 1);
    }
}

typedef enum shape { SORTED_PATH, REVERSED_PATH, SHUFFLED_PATH, STAR } shape;

/* The last node is alone. */
static void long_paths_and_stars(void) {
    enum { JOINED = 2000000 };
    for (shape kind = SORTED_PATH; kind <= STAR; kind++) {
        const graph given = new_graph(JOINED - 1, JOINED + 1);
        int32_t *order = temporary(JOINED, sizeof *order),
                *expected = temporary(JOINED + 1, sizeof *expected);
        for (int32_t k = 0; k < JOINED; k++) {
            const int64_t place = kind == SHUFFLED_PATH ? random_below(k + 1) : k;
            order[k] = order[place];
            order[place] = kind == REVERSED_PATH ? JOINED - 1 - k : k;
        }
        for (int64_t k = 0; k < given.edges; k++) {
            given.ids[2 * k] = order[k];
            given.ids[2 * k + 1] = kind == STAR ? JOINED - 1 : order[k + 1];
        }
        expected[JOINED] = 1;
        check_labels(&given, SHOAL_INT32, expected, 2);
    }
}

static void no_nodes(void) {
    const graph given = new_graph(0, 0);
    const int32_t unused = 0;
    check_labels(&given, SHOAL_INT64, &unused, 0);
}

static void the_first_bad_edge_is_named(void) {
    static const int64_t bad_ids[] = {-1, INT64_MIN, INT32_MAX, (int64_t)1 << 32, 10};
    for (int k = 0; k < COUNT_OF(bad_ids); k++) {
        const graph given = new_graph(5000, 10);
        given.ids[2 * 4321 + k % 2] = given.ids[9999] = bad_ids[k];
        const shoal_array *edges = upload_edges(&given, k ? SHOAL_INT64 : SHOAL_INT32);
        const shoal_array *labels = device_array(shoal_vector(NULL, SHOAL_INT32, given.nodes));
        CHECK_FAILS(shoal_connected_components(context, edges, labels, NULL), SHOAL_ERROR_VALUE,
                    "edge 4321 has");
        int64_t nodes = 0;
        if (bad_ids[k] != given.nodes)
            CHECK_FAILS(shoal_count_nodes(context, edges, &nodes), SHOAL_ERROR_VALUE,
                        "edge 4321 has");
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(random_graphs), TEST(long_paths_and_stars), TEST(no_nodes),
                                 TEST(the_first_bad_edge_is_named)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
