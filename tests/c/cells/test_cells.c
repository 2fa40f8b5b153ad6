/* Cell clustering against its twin, on inputs that take each of the paths. */
#include <math.h>

#include "cells/cell_support.h"

typedef enum cell_order { SORTED, MODULES_DESCEND, MODULE_REPEATS, AS_MADE, ORDERS } cell_order;

static void reverse(cell *cells, int64_t begin, int64_t end) {
    for (; begin + 1 < end; begin++, end--) {
        const cell first = cells[begin];
        cells[begin] = cells[end - 1];
        cells[end - 1] = first;
    }
}

static void put_in_order(cell_list list, cell_order order) {
    if (order != AS_MADE)
        sort_cells(list);
    if (order == MODULES_DESCEND || order == MODULE_REPEATS)
        reverse(list.cells, 0, list.count);
    /* Turns each module back, or each half of the list, which parts the middle module. */
    for (int64_t begin = 0, end = 1; order != SORTED && order != AS_MADE && end <= list.count;
         end++)
        if (end == list.count ||
            (order == MODULE_REPEATS ? end == list.count / 2
                                     : list.cells[end].module != list.cells[begin].module)) {
            reverse(list.cells, begin, end);
            begin = end;
        }
}

static shoal_cell_options default_options(void) {
    shoal_cell_options options;
    shoal_cell_options_init(&options, sizeof options);
    return options;
}

static shoal_cells upload_cells(cell_list list, bool usual) {
    static const shoal_dtype channels[] = {SHOAL_INT16, SHOAL_UINT16, SHOAL_UINT32, SHOAL_INT64,
                                           SHOAL_UINT64};
    static const shoal_dtype numbers[] = {SHOAL_INT8,   SHOAL_UINT8,   SHOAL_INT32,
                                          SHOAL_UINT64, SHOAL_FLOAT32, SHOAL_FLOAT64};
    shoal_cells cells = {.size = sizeof cells, .module = CELL_COLUMN(list, module, SHOAL_INT64)};
    cells.channel0 = CELL_COLUMN(list, channels[0], usual ? SHOAL_INT32 : PICK(channels));
    cells.channel1 = CELL_COLUMN(list, channels[1], usual ? SHOAL_INT32 : PICK(channels));
    cells.activation = CELL_COLUMN(list, activation, usual ? SHOAL_FLOAT32 : PICK(numbers));
    return cells;
}

static void check_members(cell_list list, const int32_t *labels, int32_t clusters,
                          const shoal_cell_options *options, int64_t in_clusters) {
    const int64_t *offsets = download(options->offsets)->data;
    const int32_t *members = download(options->members)->data;
    int64_t *seen = temporary((size_t)clusters + 1, sizeof *seen);
    CHECK(offsets[0] == 0 && offsets[clusters] == in_clusters);
    for (int32_t k = 0; k < list.count; k++) {
        const int32_t cluster = labels[k] < 0 ? clusters : labels[k];
        CHECK(members[offsets[cluster] + seen[cluster]++] == k);
    }
    for (int32_t k = 0; k < clusters; k++)
        CHECK(offsets[k] + seen[k] == offsets[k + 1]);
}

static void check_times(cell_list list, const int32_t *labels, int32_t clusters,
                        const shoal_array *found) {
    const cell_list earliest = {temporary((size_t)clusters, sizeof(cell)), clusters};
    for (int32_t k = 0, next = 0; k < list.count; k++)
        if (labels[k] >= 0 &&
            (labels[k] == next || list.cells[k].time < earliest.cells[labels[k]].time)) {
            earliest.cells[labels[k]] = list.cells[k];
            next += labels[k] == next;
        }
    const shoal_array *expected = download(CELL_COLUMN(earliest, time, found->dtype));
    CHECK(memcmp(download(found)->data, expected->data, (size_t)(clusters * found->strides[0])) ==
          0);
}

static void check_clustering(cell_list list, const shoal_cells *cells, shoal_cell_options options,
                             const test_detector *detector, bool members) {
    int32_t *expected = temporary((size_t)list.count, sizeof *expected);
    const int32_t clusters = label_by_twin(list, &options, expected);
    const int64_t room = clusters + random_below(2);
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, list.count));
    shoal_measurements found = all_measurements(room);
    found.time = cells->time ? poisoned(shoal_vector(NULL, cells->time->dtype, room)) : NULL;
    options.detector = detector ? detector->made : NULL;
    options.offsets = members ? poisoned(shoal_vector(NULL, SHOAL_INT64, room + 1)) : NULL;
    options.members = members ? poisoned(*labels) : NULL;
    shoal_cell_info info = {.size = sizeof info};
    CHECK_OK(shoal_cluster_cells(context, cells, &options, labels, &found, &info));
    CHECK(memcmp(download(labels)->data, expected, sizeof *expected * (size_t)list.count) == 0);
    CHECK(info.n_clusters == clusters && info.device.type == device.type);
    check_measurements(list, expected, clusters, detector, options.diameter, &found);
    if (members)
        check_members(list, expected, clusters, &options, info.n_cells_in_clusters);
    if (found.time)
        check_times(list, expected, clusters, found.time);
}

/* To where a GPU's keys end, and where the rows in them wrap round. */
static void move_far_out(cell_list list) {
    for (int64_t k = 0; k < list.count; k++) {
        list.cells[k].channels[0] += (1 << 17) - 50;
        list.cells[k].channels[1] += (1 << 12) - 7;
    }
}

/* Of neighbours in the list. A CPU searches sorted cells in another way if no pixel repeats. */
static void drop_repeats(cell_list *list) {
    int64_t kept = list->count > 0;
    for (int64_t k = 1; k < list->count; k++) {
        const cell own = list->cells[k], last = list->cells[kept - 1];
        if (own.module != last.module || own.channels[0] != last.channels[0] ||
            own.channels[1] != last.channels[1])
            list->cells[kept++] = own;
    }
    list->count = kept;
}

static void random_events(void) {
    static const int64_t counts[] = {0, 1, 30, 1024, 1791, 1792, 1793, 2049, 3600, 5000, 20000};
    static const int64_t sides[] = {3, 12, 40, 150, TEST_CHANNELS},
                         id_steps[] = {1, (int64_t)1 << 53};
    static const shoal_dtype times[] = {SHOAL_UINT8,  SHOAL_INT16,   SHOAL_INT32,  SHOAL_INT64,
                                        SHOAL_UINT64, SHOAL_FLOAT32, SHOAL_FLOAT64};
    static const double windows[] = {0.5, 1, 3, 7.5, INFINITY}, thresholds[] = {0, 30, 1000};
    test_detector detectors[4];
    for (int k = 0; k < COUNT_OF(detectors); k++)
        detectors[k] = make_detector(id_steps[k % 2], k / 2);
    for (int round = 0; round < 500; round++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const int kind = (int)random_below(COUNT_OF(detectors) + 2);
        const int64_t count = PICK(counts), side = PICK(sides);
        const int64_t modules =
            count > 5000 || random_below(2) ? TEST_MODULES : 1 + random_below(4);
        const cell_order order = round % 2 ? SORTED : (cell_order)random_below(ORDERS);
        describe_case("round %d: %d cells, %d modules of side %d, order %d, detector %d", round,
                      (int)count, (int)modules, (int)side, (int)order, kind);
        cell_list list = random_cells(count, modules, side, id_steps[kind % 2]);
        put_in_order(list, order);
        if (round % 4 >= 2)
            drop_repeats(&list);
        const bool usual = random_below(2);
        if (usual && kind >= COUNT_OF(detectors) && random_below(2))
            move_far_out(list);
        shoal_cells cells = upload_cells(list, usual);
        if (kind % 2 == 0 && random_below(2))
            cells.module = CELL_COLUMN(list, module, SHOAL_INT32);
        shoal_cell_options options = default_options();
        options.connectivity = random_below(3) ? 8 : 4;
        options.diameter = (shoal_diameter)random_below(4);
        options.threshold = random_below(3) ? options.threshold : PICK(thresholds);
        if (random_below(4) == 0) {
            cells.time = CELL_COLUMN(list, time, PICK(times));
            options.time_window = PICK(windows);
        }
        CHECK_OK(shoal_context_set_threads(context, 1 + round % 3));
        check_clustering(list, &cells, options,
                         kind < COUNT_OF(detectors) ? &detectors[kind] : NULL,
                         random_below(4) == 0);
    }
    for (int k = 0; k < COUNT_OF(detectors); k++)
        shoal_detector_destroy(detectors[k].made);
}

/* More tiles than a GPU holds at once; one module late in the list may have no cut. */
static void a_large_event(void) {
    enum { CELLS = 700000, BUSY = 70000 };
    for (int busy = 0; busy < 2; busy++) {
        release_temporaries();
        const cell_list list = random_cells(CELLS, 20000, 300, 1);
        for (int64_t k = 0; busy && k < BUSY; k++)
            list.cells[k].module = 19000;
        sort_cells(list);
        const shoal_cells cells = upload_cells(list, true);
        check_clustering(list, &cells, default_options(), NULL, false);
    }
}

static void extreme_channels_and_weights(void) {
    static const int64_t corners[] = {INT32_MIN + 1, -5, 40000000, INT32_MAX - 10};
    static const double weights[] = {0, 0x1p-149, 0x1p-60, 1, 0x1p100};
    for (int round = 0; round < 32; round++) {
        release_temporaries();
        const cell_list list = random_cells(200, 3, 10, -1);
        for (int64_t k = 0; k < list.count; k++) {
            list.cells[k].channels[0] += corners[round % 4];
            list.cells[k].channels[1] += corners[round / 4 % 4];
            list.cells[k].activation = PICK(weights);
        }
        put_in_order(list, round < 16 ? SORTED : AS_MADE);
        const shoal_cells cells = upload_cells(list, true);
        describe_case("round %d", round);
        check_clustering(list, &cells, default_options(), NULL, false);
    }
}

/* Whatever the order, and though the threshold would drop it. */
static void the_first_bad_cell_is_named(void) {
    static const char *const words[] = {"an activation", "an activation", "an activation",
                                        "a module",      "a channel",     "a channel",
                                        "a channel",     "a time"};
    const test_detector detectors[] = {make_detector(1, false), make_detector(1, true)};
    for (int round = 0; round < 8 * COUNT_OF(words); round++) {
        release_temporaries();
        const int kind = round / 8;
        const cell_list list = random_cells(6000, TEST_MODULES, TEST_CHANNELS, 1);
        put_in_order(list, round % 2 ? SORTED : AS_MADE);
        for (int k = 4321; k < list.count; k += 1000) {
            cell *bad = &list.cells[k];
            bad->activation = kind == 0 ? -1 : kind == 1 ? NAN : kind == 2 ? 1e39 : 1;
            bad->module = kind == 3 ? TEST_MODULES : bad->module;
            bad->channels[0] = kind == 4 ? -1 : bad->channels[0] + ((int64_t)(kind == 5) << 32);
            bad->channels[1] = kind == 6 ? TEST_CHANNELS : bad->channels[1];
            bad->time = kind == 7 ? INFINITY : 0;
        }
        const shoal_cells cells = {sizeof cells,
                                   CELL_COLUMN(list, module, SHOAL_INT32),
                                   CELL_COLUMN(list, channels[0], SHOAL_INT64),
                                   CELL_COLUMN(list, channels[1], SHOAL_INT32),
                                   CELL_COLUMN(list, activation, SHOAL_FLOAT64),
                                   CELL_COLUMN(list, time, SHOAL_FLOAT32)};
        shoal_cell_options options = default_options();
        options.detector = detectors[round / 2 % 2].made;
        options.threshold = round / 4 % 2 ? 2 : options.threshold;
        char expected[64];
        (void)snprintf(expected, sizeof expected, "cell 4321 has %s", words[kind]);
        CHECK_FAILS(shoal_cluster_cells(context, &cells, &options,
                                        device_array(shoal_vector(NULL, SHOAL_INT32, list.count)),
                                        NULL, NULL),
                    SHOAL_ERROR_VALUE, expected);
    }
    for (int k = 0; k < COUNT_OF(detectors); k++)
        shoal_detector_destroy(detectors[k].made);
}

static void too_little_room_is_refused(void) {
    for (cell_order order = SORTED; order < ORDERS; order++) {
        const cell_list list = random_cells(6000, TEST_MODULES, TEST_CHANNELS, 1);
        put_in_order(list, order);
        const shoal_cells cells = upload_cells(list, true);
        const shoal_cell_options options = default_options();
        const shoal_measurements few = all_measurements(10);
        CHECK_FAILS(
            shoal_cluster_cells(context, &cells, &options, poisoned(*cells.channel0), &few, NULL),
            SHOAL_ERROR_VALUE, "the outputs have room for 10");
        CHECK_FAILS(shoal_cluster_cells(context, &cells, &options, cells.channel1, NULL, NULL),
                    SHOAL_ERROR_VALUE, "labels overlaps channel1");
    }
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(random_events), TEST(a_large_event), TEST(extreme_channels_and_weights),
        TEST(the_first_bad_cell_is_named), TEST(too_little_room_is_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
