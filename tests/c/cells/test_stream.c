/* Streams of cells against the twin of one call, however they are cut. */
#include <math.h>

#include "cells/cell_support.h"

enum { WINDOW = 4, LATENESS = 30, MEASUREMENTS = 15 };

typedef struct stream_run {
    cell_list list;
    shoal_cells cells;
    shoal_cell_stream *stream;
    double lateness;
    shoal_measurements found; /* of all calls, one after another */
    const shoal_array *hits, *labels;
    int64_t clusters, labelled, most_held;
    int64_t *closed_at; /* for each cluster, the cells that were pushed when it came */
} stream_run;

/* The view lasts for the next 32 calls. */
static const shoal_array *rows_from(const shoal_array *array, int64_t first, int64_t end) {
    static shoal_array views[32];
    static int next;
    shoal_array *rows = &views[next++ % COUNT_OF(views)];
    *rows = *array;
    rows->data = (char *)rows->data + first * rows->strides[0];
    rows->shape[0] = end - first;
    return rows;
}

static stream_run open_run(cell_list list, const shoal_cell_options *options, shoal_dtype times,
                           bool gives_labels) {
    stream_run run = {.list = list,
                      .cells = upload_cells(list, random_below(2)),
                      .found = all_measurements(list.count),
                      .closed_at = temporary((size_t)list.count, sizeof(int64_t))};
    run.cells.time = CELL_COLUMN(list, time, times);
    run.found.time = poisoned(shoal_vector(NULL, times, list.count));
    if (gives_labels) {
        run.hits = poisoned(shoal_vector(NULL, SHOAL_INT64, list.count));
        run.labels = poisoned(*run.hits);
    }
    /* Floats round, so at a tie it is their last bit that says whether a cluster could grow. */
    run.lateness = LATENESS + (times >= SHOAL_FLOAT32 ? 0.5 : 0);
    CHECK_OK(shoal_cell_stream_create(context, options, run.lateness, gives_labels, &run.stream));
    return run;
}

/* Pushes the cells from `begin` to `end`, or finishes if `begin` is negative. */
static shoal_status advance(stream_run *run, int64_t begin, int64_t end) {
    const int64_t count = run->list.count;
    shoal_measurements rest = run->found;
    for (int k = 0; k < MEASUREMENTS; k++) {
        const shoal_array **field =
            (const shoal_array **)((char *)&rest + offsetof(shoal_measurements, geometry_id)) + k;
        *field = rows_from(*field, run->clusters, count);
    }
    const shoal_stream_outputs outputs = {
        sizeof outputs, &rest, run->hits ? rows_from(run->hits, run->labelled, count) : NULL,
        run->hits ? rows_from(run->labels, run->labelled, count) : NULL};
    shoal_stream_info info = {.size = sizeof info};
    shoal_status status;
    if (begin < 0) {
        status = shoal_cell_stream_finish(context, run->stream, &outputs, &info);
    } else {
        const shoal_cells chunk = {.size = sizeof chunk,
                                   .module = rows_from(run->cells.module, begin, end),
                                   .channel0 = rows_from(run->cells.channel0, begin, end),
                                   .channel1 = rows_from(run->cells.channel1, begin, end),
                                   .activation = rows_from(run->cells.activation, begin, end),
                                   .time = rows_from(run->cells.time, begin, end)};
        status = shoal_cell_stream_push(context, run->stream, &chunk, &outputs, &info);
    }
    if (status != SHOAL_OK)
        return status;
    CHECK(info.first_cluster == run->clusters && info.device.type == device.type);
    for (int64_t k = 0; k < info.n_clusters; k++)
        run->closed_at[run->clusters++] = begin < 0 ? count + 1 : end;
    run->labelled += info.n_hits;
    run->most_held = info.n_held_cells > run->most_held ? info.n_held_cells : run->most_held;
    CHECK(!run->hits || run->labelled + info.n_held_cells == end);
    return status;
}

/* The twin's labels, numbered as a stream must: by the first cut at which no later cell could join
 * the cluster, and then by its first cell. */
static int32_t *label_in_turn(const stream_run *run, const shoal_cell_options *options,
                              const bool *is_cut) {
    const cell_list list = run->list;
    int32_t *labels = temporary((size_t)list.count, sizeof *labels), numbered = 0;
    const int32_t clusters = label_by_twin(list, options, labels);
    CHECK(clusters == run->clusters);
    double *last = temporary((size_t)clusters, sizeof *last), latest = -INFINITY;
    int32_t *numbers = temporary((size_t)clusters, sizeof *numbers), seen = 0;
    for (int64_t end = 1; end <= list.count + 1; end++) {
        if (end <= list.count) {
            const int32_t label = labels[end - 1];
            const double time = list.cells[end - 1].time;
            latest = fmax(latest, time);
            if (label >= 0)
                last[label] = label == seen ? time : fmax(last[label], time);
            seen += label == seen;
        }
        for (int32_t k = 0; (end > list.count || is_cut[end]) && k < seen; k++)
            if (!numbers[k] && (end > list.count || last[k] + WINDOW <= latest - run->lateness)) {
                CHECK(run->closed_at[numbered] == end);
                numbers[k] = ++numbered;
            }
    }
    for (int64_t k = 0; k < list.count; k++)
        labels[k] = labels[k] < 0 ? -1 : numbers[labels[k]] - 1;
    return labels;
}

static void check_run(const stream_run *run, const shoal_cell_options *options,
                      const test_detector *detector, const bool *is_cut) {
    const int32_t *expected = label_in_turn(run, options, is_cut);
    check_measurements(run->list, expected, (int32_t)run->clusters, detector, options->diameter,
                       &run->found);
    check_times(run->list, expected, (int32_t)run->clusters, run->found.time);
    if (!run->hits)
        return;
    const int64_t *hits = download(run->hits)->data, *labels = download(run->labels)->data;
    bool *is_seen = temporary((size_t)run->list.count, sizeof *is_seen);
    CHECK(run->labelled == run->list.count);
    for (int64_t k = 0; k < run->list.count; k++) {
        CHECK(hits[k] >= 0 && hits[k] < run->list.count && !is_seen[hits[k]]);
        CHECK(labels[k] == expected[hits[k]]);
        is_seen[hits[k]] = true;
    }
}

static void run_in_chunks(stream_run *run, const shoal_cell_options *options,
                          const test_detector *detector, int64_t longest) {
    const int64_t count = run->list.count;
    bool *is_cut = temporary((size_t)count + 1, sizeof *is_cut);
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
        end = begin + random_below(longest + 1);
        end = end < count ? end : count;
        is_cut[end] = true;
        CHECK_OK(advance(run, begin, end));
    }
    CHECK_OK(advance(run, -1, count));
    check_run(run, options, detector, is_cut);
    shoal_cell_stream_destroy(run->stream);
}

static shoal_cell_options stream_options(void) {
    shoal_cell_options options = default_options();
    options.time_window = WINDOW;
    return options;
}

static void any_cuts(void) {
    static const shoal_dtype times[] = {SHOAL_INT32, SHOAL_INT64, SHOAL_UINT64, SHOAL_FLOAT32,
                                        SHOAL_FLOAT64};
    const test_detector detector = make_detector(1, true);
    for (int round = 0; round < 100; round++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const cell_list list =
            random_cells(random_count(3000), 1 + random_below(3), 3 + random_below(30), 1);
        const shoal_dtype dtype = PICK(times);
        spread_in_time(list, dtype == SHOAL_UINT64 ? LATENESS : -200, (double)(1 + random_below(5)),
                       LATENESS);
        shoal_cell_options options = stream_options();
        options.connectivity = random_below(3) ? 8 : 4;
        options.threshold = random_below(3) ? options.threshold : 10;
        options.detector = round % 3 ? NULL : detector.made;
        describe_case("round %d: %d cells", round, (int)list.count);
        stream_run run = open_run(list, &options, dtype, round % 2);
        run_in_chunks(&run, &options, round % 3 ? NULL : &detector,
                      1 + list.count / (1 + random_below(40)));
    }
    shoal_detector_destroy(detector.made);
}

/* Three pixels fire without pause. Two of them are joined late, and the third stops early. */
static cell_list hot_pixels(int64_t count, bool weightless) {
    const cell_list list = random_cells(count, 1, 400, 1);
    for (int64_t k = 0; k < count; k++) {
        cell *own = &list.cells[k];
        const int64_t tick = k / 4, hot = k % 4;
        own->time = (double)tick;
        own->activation *= !weightless;
        if (hot < 2 || (hot == 2 && k < count / 2)) {
            own->channels[0] = 100 + 2 * hot * hot;
            own->channels[1] = 7 + random_below(2);
        } else if (tick == count / 6) {
            own->channels[0] = 101;
            own->channels[1] = 7;
        }
    }
    return list;
}

static void pixels_that_fire_for_ever(void) {
    const test_detector detector = make_detector(1, true);
    for (int round = 0; round < 8; round++) {
        if (!case_is_due())
            continue;
        release_temporaries();
        const bool gives_labels = round % 2;
        shoal_cell_options options = stream_options();
        options.detector = round & 2 ? detector.made : NULL;
        describe_case("round %d", round);
        stream_run run = open_run(hot_pixels(12000, round & 4), &options,
                                  round & 2 ? SHOAL_FLOAT64 : SHOAL_INT64, gives_labels);
        run_in_chunks(&run, &options, round & 2 ? &detector : NULL, 1200);
        CHECK(gives_labels ? run.most_held > 6000 : run.most_held < 3500);
    }
    shoal_detector_destroy(detector.made);
}

static void a_refused_chunk_changes_nothing(void) {
    cell_list list = random_cells(903, 2, 20, 1);
    spread_in_time(list, 0, 2, 0);
    list.cells[900].time = list.cells[449].time - LATENESS - 7;
    list.cells[902].channels[1] = INT32_MAX;
    const shoal_cell_options options = stream_options();
    stream_run run = open_run(list, &options, SHOAL_INT64, true);
    run.cells.channel1 = CELL_COLUMN(list, channels[1], SHOAL_INT64);
    run.list.count = 900;
    CHECK_OK(advance(&run, 0, 450));
    CHECK_FAILS(advance(&run, 450, 901), SHOAL_ERROR_VALUE, "lateness must be at least 37");
    CHECK_FAILS(advance(&run, 901, 903), SHOAL_ERROR_VALUE, "cell 1 has a channel");

    stream_run other = run;
    other.cells.time = CELL_COLUMN(list, time, SHOAL_FLOAT64);
    CHECK_FAILS(advance(&other, 450, 900), SHOAL_ERROR_TYPE, "first chunk it had int64");
    other = run;
    other.clusters = 899;
    CHECK_FAILS(advance(&other, 450, 900), SHOAL_ERROR_VALUE, "have room for 1");
    other = run;
    other.labelled = 899;
    CHECK_FAILS(advance(&other, 450, 900), SHOAL_ERROR_VALUE, "hits or labels is shorter");

    CHECK_OK(advance(&run, 450, 900));
    CHECK_OK(advance(&run, -1, 900));
    check_run(&run, &options, NULL, (bool[901]){[450] = true, [900] = true});
    CHECK_FAILS(advance(&run, 899, 900), SHOAL_ERROR_VALUE, "the stream is finished");
    shoal_cell_stream_destroy(run.stream);
}

static void bad_settings_are_refused(void) {
    shoal_cell_options options = default_options();
    shoal_cell_stream *stream = NULL;
    CHECK_FAILS(shoal_cell_stream_create(context, &options, 1, false, &stream), SHOAL_ERROR_VALUE,
                "needs a finite time_window");
    options.time_window = 1;
    CHECK_FAILS(shoal_cell_stream_create(context, &options, NAN, false, &stream), SHOAL_ERROR_VALUE,
                "lateness is");
    CHECK(stream == NULL);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(any_cuts), TEST(pixels_that_fire_for_ever),
                                 TEST(a_refused_chunk_changes_nothing),
                                 TEST(bad_settings_are_refused)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
