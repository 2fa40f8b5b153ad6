/* The asynchronous calls: one recording serves events of every size. */
#include <math.h>

#include "cells/cell_support.h"
#include "graph/graph_support.h"
#include "support/replay.h"

enum { MAX_NODES = 30000, MAX_EDGES = 150000, FEATURES = 6 };

typedef struct graph_event {
    const shoal_array *edges, *kept, *labels, *lengths;
    shoal_array given[FEATURES], following[FEATURES];
    const shoal_array *outcomes;
} graph_event;

static const shoal_array *new_outcomes(int64_t count) {
    return poisoned(shoal_matrix(NULL, SHOAL_INT64, count, sizeof(shoal_outcome) / 8));
}

static void check_outcome(const shoal_array *outcomes, int which, int64_t count, int64_t index,
                          shoal_fault fault) {
    const shoal_outcome found = ((const shoal_outcome *)download(outcomes)->data)[which];
    CHECK(found.count == count && found.index == index && found.fault == (int32_t)fault);
    CHECK(found.status == (fault == SHOAL_FAULT_NONE ? SHOAL_OK : SHOAL_ERROR_VALUE));
}

/* The nodes that are left are the length of the next call. */
static void queue_graph_calls(const void *opaque) {
    const graph_event *event = opaque;
    const int64_t *n_edges = event->lengths->data, *n_nodes = n_edges + 1;
    shoal_outcome *outcomes = event->outcomes->data;
    const shoal_features features = {sizeof features, FEATURES, event->given, event->following};
    CHECK_OK(shoal_remove_unused_nodes_async(context, event->edges, MAX_NODES, event->edges,
                                             event->kept, &features, n_edges, n_nodes, outcomes));
    CHECK_OK(shoal_connected_components_async(context, event->edges, event->labels, n_edges,
                                              &outcomes[0].count, &outcomes[1]));
}

static void set_lengths(const shoal_array *lengths, int64_t first, int64_t second) {
    const int64_t values[] = {first, second};
    const shoal_array view = shoal_vector(values, SHOAL_INT64, 2);
    CHECK_OK(shoal_copy(context, &view, lengths));
}

static void load_graph(const graph_event *event, const graph *given) {
    shoal_array used = *event->edges;
    used.shape[1] = given->edges;
    CHECK_OK(shoal_copy(context, upload_edges(given, SHOAL_INT64), &used));
    set_lengths(event->lengths, given->edges, given->nodes);
}

static void check_graph_event(const graph_event *event, graph *given) {
    int64_t *new_id = temporary(MAX_NODES, sizeof *new_id), used = 0;
    for (int64_t k = 0; k < 2 * given->edges; k++)
        new_id[given->ids[k]] = 1;
    const shoal_array *kept = download(event->kept),
                      *last = download(&event->following[FEATURES - 1]);
    for (int64_t node = 0; node < given->nodes; node++)
        if (new_id[node]) {
            CHECK(id_at(kept, used) == node && id_at(last, used) == 3 * node);
            new_id[node] = used++;
        }
    for (int64_t k = 0; k < 2 * given->edges; k++)
        given->ids[k] = new_id[given->ids[k]];
    given->nodes = used;
    int32_t *labels = temporary(MAX_NODES, sizeof *labels);
    check_outcome(event->outcomes, 0, used, -1, SHOAL_FAULT_NONE);
    check_outcome(event->outcomes, 1, label_by_spreading(given, labels), -1, SHOAL_FAULT_NONE);
    CHECK(memcmp(download(event->labels)->data, labels, sizeof *labels * (size_t)used) == 0);
}

static void graphs_of_every_size(void) {
    static const int64_t sizes[][2] = {
        {9000, 20000}, {0, 0}, {MAX_EDGES, MAX_NODES}, {0, 7}, {5, 9}};
    graph given = new_graph(MAX_EDGES, MAX_NODES);
    int64_t *ids = temporary(MAX_NODES, sizeof *ids);
    for (int64_t node = 0; node < MAX_NODES; node++)
        ids[node] = 3 * node;
    const shoal_array hit_ids = shoal_vector(ids, SHOAL_INT64, MAX_NODES);
    graph_event event = {.edges = poisoned(shoal_matrix(NULL, SHOAL_INT64, 2, MAX_EDGES)),
                         .kept = poisoned(hit_ids),
                         .labels = poisoned(shoal_vector(NULL, SHOAL_INT32, MAX_NODES)),
                         .lengths = poisoned(shoal_vector(NULL, SHOAL_INT64, 2)),
                         .outcomes = new_outcomes(2)};
    for (int k = 0; k < FEATURES; k++) {
        event.given[k] = *upload(hit_ids);
        event.following[k] = *poisoned(hit_ids);
    }
    CHECK_OK(shoal_reserve_graphs(context, MAX_NODES));
    const recording recorded = record(queue_graph_calls, &event);

    for (int k = 0; k < COUNT_OF(sizes); k++) {
        given.edges = sizes[k][0];
        given.nodes = sizes[k][1];
        for (int64_t end = 0; end < 2 * given.edges; end++)
            given.ids[end] = random_below(1 + random_below(given.nodes));
        load_graph(&event, &given);
        /* A waiting call in between has scratch of its own. */
        CHECK_OK(shoal_connected_components(
            context, upload_edges(&given, SHOAL_INT32),
            device_array(shoal_vector(NULL, SHOAL_INT32, (k + 1) * MAX_NODES)), NULL));
        replay(&recorded);
        check_graph_event(&event, &given);
    }

    given.ids[2 * 3 + 1] = given.nodes;
    load_graph(&event, &given);
    replay(&recorded);
    check_outcome(event.outcomes, 0, 0, 3, SHOAL_FAULT_NODE);
    check_outcome(event.outcomes, 1, 0, 0, SHOAL_FAULT_NODE);
    set_lengths(event.lengths, MAX_EDGES + 1, 5);
    replay(&recorded);
    check_outcome(event.outcomes, 1, 0, 0, SHOAL_FAULT_LENGTH);
    set_lengths(event.lengths, 0, -1);
    replay(&recorded);
    check_outcome(event.outcomes, 0, 0, 0, SHOAL_FAULT_LENGTH);
}

enum { MAX_CELLS = 80000 };

typedef struct cell_event {
    shoal_cells cells;
    shoal_cell_options options;
    shoal_measurements found;
    const shoal_array *labels, *lengths, *outcome;
} cell_event;

static void queue_cell_call(const void *opaque) {
    const cell_event *event = opaque;
    CHECK_OK(shoal_cluster_cells_async(context, &event->cells, &event->options, event->labels,
                                       &event->found, event->lengths->data, event->outcome->data));
}

static void overwrite(const shoal_array *from, const shoal_array *to) {
    shoal_array first_rows = *to;
    first_rows.shape[0] = from->shape[0];
    CHECK_OK(shoal_copy(context, from, &first_rows));
}

static void run_cell_event(const cell_event *event, const recording *recorded, cell_list list) {
    overwrite(CELL_COLUMN(list, module, SHOAL_INT32), event->cells.module);
    overwrite(CELL_COLUMN(list, channels[0], SHOAL_INT32), event->cells.channel0);
    overwrite(CELL_COLUMN(list, channels[1], SHOAL_INT32), event->cells.channel1);
    overwrite(CELL_COLUMN(list, activation, SHOAL_FLOAT32), event->cells.activation);
    overwrite(CELL_COLUMN(list, time, SHOAL_FLOAT32), event->cells.time);
    set_lengths(event->lengths, list.count, 0);
    replay(recorded);
}

static void cells_of_every_size(void) {
    /* Cells and modules: light ones, none, and one that no tile holds. */
    static const int64_t sizes[][2] = {{9000, TEST_MODULES}, {0, 1}, {MAX_CELLS, 1}, {2000, 200}};
    const test_detector detector = make_detector(1, false);
    const shoal_array whole = shoal_vector(NULL, SHOAL_INT32, MAX_CELLS),
                      real = shoal_vector(NULL, SHOAL_FLOAT32, MAX_CELLS);
    cell_event event = {.cells = {sizeof event.cells, poisoned(whole), poisoned(whole),
                                  poisoned(whole), poisoned(real), poisoned(real), NULL},
                        .found = all_measurements(MAX_CELLS),
                        .labels = poisoned(whole),
                        .lengths = poisoned(shoal_vector(NULL, SHOAL_INT64, 2)),
                        .outcome = new_outcomes(1)};
    shoal_cell_options_init(&event.options, sizeof event.options);
    event.options.detector = detector.made;
    CHECK_OK(shoal_reserve_cells(context, MAX_CELLS, detector.made));
    const recording recorded = record(queue_cell_call, &event);

    int32_t *labels = temporary(MAX_CELLS, sizeof *labels);
    for (int k = 0; k < COUNT_OF(sizes); k++) {
        const cell_list list = random_cells(sizes[k][0], sizes[k][1], TEST_CHANNELS, 1);
        sort_cells(list);
        for (int64_t i = 0; k == COUNT_OF(sizes) - 1 && i < list.count; i++)
            list.cells[i].module = TEST_MODULES - 1 - list.cells[i].module; /* they may descend */
        run_cell_event(&event, &recorded, list);
        const int32_t clusters = label_by_twin(list, &event.options, labels);
        check_outcome(event.outcome, 0, clusters, -1, SHOAL_FAULT_NONE);
        CHECK(memcmp(download(event.labels)->data, labels, sizeof *labels * (size_t)list.count) ==
              0);
        check_measurements(list, labels, clusters, &detector, event.options.diameter, &event.found);
    }

    static const struct {
        cell third;
        shoal_fault fault;
    } faults[] = {{{1, {9, 9}, 1, 0, 0}, SHOAL_FAULT_UNSORTED},
                  {{2, {4, 5}, 1, 0, 0}, SHOAL_FAULT_UNSORTED},
                  {{3, {0, 0}, -1, 0, 0}, SHOAL_FAULT_VALUE},
                  {{-3, {0, 0}, 1, 0, 0}, SHOAL_FAULT_MODULE},
                  {{3, {0, 9999}, 1, 0, 0}, SHOAL_FAULT_CHANNEL},
                  {{3, {0, 0}, 1, NAN, 0}, SHOAL_FAULT_TIME}};
    for (int k = 0; k < COUNT_OF(faults); k++) {
        cell cells[] = {{1, {5, 5}, 1, 0, 0}, {2, {5, 5}, 1, 0, 0}, faults[k].third};
        run_cell_event(&event, &recorded, (cell_list){cells, COUNT_OF(cells)});
        check_outcome(event.outcome, 0, 0, 2, faults[k].fault);
    }
    set_lengths(event.lengths, MAX_CELLS + 1, 0);
    replay(&recorded);
    check_outcome(event.outcome, 0, 0, 0, SHOAL_FAULT_LENGTH);
    shoal_detector_destroy(detector.made);
}

static void what_would_need_memory_is_refused(void) {
    const graph given = random_graph(10, 100000);
    const shoal_array *edges = upload_edges(&given, SHOAL_INT32);
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, given.nodes));
    shoal_outcome *outcome = new_outcomes(1)->data;
    CHECK_FAILS(shoal_connected_components_async(context, edges, labels, NULL, NULL, outcome),
                SHOAL_ERROR_VALUE, "call shoal_reserve_graphs first");
    CHECK_OK(shoal_reserve_graphs(context, given.nodes / 2));
    CHECK_FAILS(shoal_connected_components_async(context, edges, labels, NULL, NULL, outcome),
                SHOAL_ERROR_MEMORY, "a greater capacity");
    CHECK_FAILS(shoal_connected_components_async(context, edges, labels, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "outcome is NULL");
    shoal_array strided = *labels;
    strided.shape[0] /= 2;
    strided.strides[0] *= 2;
    const size_t held = shoal_context_scratch_bytes(context);
    CHECK_FAILS(shoal_connected_components_async(context, edges, &strided, NULL, NULL, outcome),
                SHOAL_ERROR_VALUE, "cannot copy");
    CHECK(held > 0 && shoal_context_scratch_bytes(context) == held);
    CHECK_OK(shoal_context_set_memory_limit(context, device.type, held));
    CHECK_FAILS(shoal_reserve_graphs(context, given.nodes), SHOAL_ERROR_MEMORY, "memory limit");
    CHECK_OK(shoal_context_set_device(context, (shoal_device){SHOAL_DEVICE_AUTO, 0}));
    CHECK_FAILS(shoal_reserve_graphs(context, 1), SHOAL_ERROR_VALUE, "auto");
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(graphs_of_every_size), TEST(cells_of_every_size),
                                 TEST(what_would_need_memory_is_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
