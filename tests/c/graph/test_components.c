/* Connected components against a plain twin, and on shapes with known answers. */
#include "graph/graph_support.h"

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

static void random_graphs(void) {
    static const double edges_per_node[] = {0, 0.2, 0.5, 1, 6, 4.5, 20};
    for (int round = 0; round < 210; round++) {
        const int64_t nodes = 1 + random_below(round % 3 ? 20000 : 40);
        const graph given =
            random_graph((int64_t)((double)nodes * edges_per_node[round % 7]), nodes);
        int64_t greatest = -1, counted = -1;
        for (int64_t k = 0; k < 2 * given.edges; k++)
            greatest = given.ids[k] > greatest ? given.ids[k] : greatest;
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

/* Around the sizes at which each of a GPU's threads has one edge and one batch of nodes. */
static void sparse_graphs_of_an_event(void) {
    for (int64_t nodes = 40001; nodes < 700000; nodes += nodes / 3) {
        const graph given = random_graph(30000 + random_below(120000), nodes);
        if (!case_is_due())
            continue;
        int32_t *expected = temporary((size_t)nodes, sizeof *expected);
        check_labels(&given, SHOAL_INT64, expected, label_by_spreading(&given, expected));
    }
}

/* Several dense parts: none, or one of many, is taken for the giant. Lower nodes join it late. */
static void dense_graphs_in_parts(void) {
    enum { NODES = 60000, EDGES = 8 * NODES };
    static const int64_t part_counts[] = {1, 3, 5000};
    for (int k = 0; k < COUNT_OF(part_counts); k++) {
        const int64_t parts = part_counts[k];
        const graph given = new_graph(EDGES, NODES);
        for (int64_t edge = 0; edge < EDGES; edge++) {
            const int64_t part = random_below(parts), lowest = edge < EDGES - 50 ? 2 : 0;
            for (int end = 0; end < 2; end++)
                given.ids[2 * edge + end] =
                    part + parts * (lowest + random_below(1 + random_below(NODES / parts - 2)));
        }
        int32_t *expected = temporary(NODES, sizeof *expected);
        check_labels(&given, SHOAL_INT32, expected, label_by_spreading(&given, expected));
    }
}

typedef enum shape { SORTED_PATH, REVERSED_PATH, SHUFFLED_PATH, STAR } shape;

/* The last node is alone. */
static void check_paths_and_stars(int32_t joined) {
    for (shape kind = SORTED_PATH; kind <= STAR; kind++) {
        const graph given = new_graph(joined - 1, joined + 1);
        int32_t *order = temporary((size_t)joined, sizeof *order),
                *expected = temporary((size_t)joined + 1, sizeof *expected);
        for (int32_t k = 0; k < joined; k++) {
            const int64_t place = kind == SHUFFLED_PATH ? random_below(k + 1) : k;
            order[k] = order[place];
            order[place] = kind == REVERSED_PATH ? joined - 1 - k : k;
        }
        for (int64_t k = 0; k < given.edges; k++) {
            given.ids[2 * k] = order[k];
            given.ids[2 * k + 1] = kind == STAR ? joined - 1 : order[k + 1];
        }
        expected[joined] = 1;
        check_labels(&given, SHOAL_INT32, expected, 2);
    }
}

static void long_paths_and_stars(void) {
    check_paths_and_stars(30000);
    check_paths_and_stars(2000000);
}

static void no_nodes(void) {
    const graph given = new_graph(0, 0);
    const int32_t unused = 0;
    check_labels(&given, SHOAL_INT64, &unused, 0);
    const graph stray = new_graph(3, 0);
    CHECK_FAILS(shoal_connected_components(context, upload_edges(&stray, SHOAL_INT32),
                                           device_array(shoal_vector(NULL, SHOAL_INT32, 0)), NULL),
                SHOAL_ERROR_VALUE, "edge 0 has");
}

static void the_first_bad_edge_is_named(void) {
    enum { NODES = 2000 };
    static const int64_t bad_ids[] = {-1, INT64_MIN, INT32_MAX, (int64_t)1 << 32, NODES};
    for (int round = 0; round < 2 * COUNT_OF(bad_ids); round++) {
        const int k = round / 2;
        const graph given = new_graph(round % 2 ? 5000 : 20 * NODES, NODES);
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
    static const test tests[] = {TEST(random_graphs),
                                 TEST(long_paths_and_stars),
                                 TEST(no_nodes),
                                 TEST(sparse_graphs_of_an_event),
                                 TEST(dense_graphs_in_parts),
                                 TEST(the_first_bad_edge_is_named)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
