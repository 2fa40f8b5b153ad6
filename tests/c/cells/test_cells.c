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
        const int64_t events = random_below(3) ? 0 : 1 + random_below(count / 8 + 1);
        for (int64_t k = 0; events && k < count; k++)
            list.cells[k].event = k / (1 + count / events) * 7 % 5 * (events - 9);
        put_in_order(list, order);
        if (round % 4 >= 2)
            drop_repeats(&list);
        const bool usual = random_below(2);
        if (usual && kind >= COUNT_OF(detectors) && random_below(2))
            move_far_out(list);
        shoal_cells cells = upload_cells(list, usual);
        if (kind % 2 == 0 && random_below(2))
            cells.module = CELL_COLUMN(list, module, SHOAL_INT32);
        cells.event = events ? CELL_COLUMN(list, event, SHOAL_INT32) : NULL;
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

/* Only those that the threshold drops may be negative. */
static void noise_under_the_pedestal(void) {
    static const shoal_dtype dtypes[] = {SHOAL_INT16, SHOAL_FLOAT32, SHOAL_FLOAT64};
    for (int round = 0; round < 24; round++) {
        release_temporaries();
        const cell_list list = random_cells(5000, round % 4 < 2 ? TEST_MODULES : 1, 60, 1);
        put_in_order(list, round % 2 ? SORTED : AS_MADE);
        for (int64_t k = 0; k < list.count; k += 3)
            list.cells[k].activation = k < 3000 ? -9 : -4;
        shoal_cells cells = upload_cells(list, true);
        cells.activation = CELL_COLUMN(list, activation, dtypes[round / 4 % 3]);
        shoal_cell_options options = default_options();
        options.threshold = round < 12 ? -4 : 2;
        describe_case("round %d", round);
        check_clustering(list, &cells, options, NULL, false);
        options.threshold = -5;
        CHECK_FAILS(
            shoal_cluster_cells(context, &cells, &options, poisoned(*cells.channel0), NULL, NULL),
            SHOAL_ERROR_VALUE, "cell 3000 has an activation");
    }
}

/* From hits that are far apart in time to slots that are all crowded, with bursts among them. */
static void hits_in_time(void) {
    static const double spacings[] = {0.01, 0.2, 1, 6, 1e5}, starts[] = {0, -3000, 0x1p50, -0x1p45};
    static const double windows[] = {0.5, 1, 2, 8, 9, 200, 0x1p63, 1e300};
    static const shoal_dtype times[] = {SHOAL_INT64, SHOAL_FLOAT64};
    const test_detector detector = make_detector(1, true);
    for (int round = 0; round < 240; round++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const cell_list list =
            random_cells(random_count(6000), 1 + random_below(3), 2 + random_below(60), 1);
        const shoal_dtype dtype = PICK(times);
        spread_in_time(list, PICK(starts), PICK(spacings), random_below(50));
        for (int64_t k = 1; k < list.count; k++) {
            const bool is_in_burst = round % 3 == 0 && k % 1500 > 1100;
            const double time = list.cells[k - is_in_burst].time;
            list.cells[k].time = dtype == SHOAL_INT64 ? floor(time) : time;
        }
        list.cells[0].time = floor(list.cells[0].time);
        shoal_cells cells = upload_cells(list, random_below(2));
        cells.time = CELL_COLUMN(list, time, dtype);
        shoal_cell_options options = default_options();
        options.time_window = PICK(windows);
        options.connectivity = random_below(3) ? 8 : 4;
        options.threshold = random_below(3) ? options.threshold : 10;
        describe_case("round %d: %d cells, window %g", round, (int)list.count, options.time_window);
        CHECK_OK(shoal_context_set_threads(context, 1 + round % 3));
        check_clustering(list, &cells, options, round % 4 ? NULL : &detector, false);
    }
    shoal_detector_destroy(detector.made);
}

/* Two slices that are a crowd only together, at each place among the slots. */
static void a_crowd_in_two_slices(void) {
    enum { EARLY = 180, CELLS = 220 };
    for (int start = 0; start < 70; start++) {
        release_temporaries();
        const cell_list list = random_cells(CELLS, 1, 25, 1);
        for (int k = 0; k < CELLS; k++)
            list.cells[k].time = 2 * start + 1 + (k >= EARLY);
        shoal_cells cells = upload_cells(list, true);
        shoal_cell_options options = default_options();
        cells.time = CELL_COLUMN(list, time, SHOAL_INT32);
        options.time_window = 2;
        describe_case("from %d", start);
        check_clustering(list, &cells, options, NULL, false);
    }
}

/* Enough for several threads, and in no order. */
static void many_hits(void) {
    const cell_list list = random_cells(150000, 200, 400, 1);
    spread_in_time(list, 0, 3, 500);
    CHECK_OK(shoal_context_set_threads(context, 3));
    for (int is_timed = 0; is_timed < 2; is_timed++) {
        shoal_cells cells = upload_cells(list, true);
        shoal_cell_options options = default_options();
        cells.time = CELL_COLUMN(list, time, SHOAL_INT32);
        options.time_window = is_timed ? 20 : INFINITY;
        check_clustering(list, &cells, options, NULL, false);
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
            bad->activation = kind == 0 ? -INFINITY : kind == 1 ? NAN : kind == 2 ? 1e39 : 1;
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
                                   CELL_COLUMN(list, time, SHOAL_FLOAT32),
                                   NULL};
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
    static const test tests[] = {TEST(random_events),
                                 TEST(a_large_event),
                                 TEST(extreme_channels_and_weights),
                                 TEST(noise_under_the_pedestal),
                                 TEST(hits_in_time),
                                 TEST(a_crowd_in_two_slices),
                                 TEST(many_hits),
                                 TEST(the_first_bad_cell_is_named),
                                 TEST(too_little_room_is_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
