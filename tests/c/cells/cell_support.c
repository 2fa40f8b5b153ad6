#include "cells/cell_support.h"

#include <math.h>

/* ---- The detector ---- */

enum { DESIGNS = 3 };

static bool is_uneven(const test_detector *detector, int64_t design, int axis) {
    return detector->edges && design >= axis + 1;
}

static double edge_of(const test_detector *detector, int64_t module, int axis, int64_t channel) {
    if (!detector)
        return (double)channel;
    const int64_t design = module / detector->id_step % DESIGNS;
    const double place = (double)channel, pitch = 0.05 * (double)(1 + design + 3 * axis);
    return -40 + pitch * (place + (is_uneven(detector, design, axis) ? 0.4 * sin(place) : 0));
}

static double shift_of(const test_detector *detector, int64_t module, int axis) {
    return detector ? 0.01 * (double)(module / detector->id_step % 7 - axis) : 0;
}

test_detector make_detector(int64_t id_step, bool edges) {
    test_detector detector = {NULL, id_step, edges};
    static double all_edges[DESIGNS][2][TEST_CHANNELS + 1];
    shoal_design designs[DESIGNS];
    for (int design = 0; design < DESIGNS; design++)
        for (int axis = 0; axis < 2; axis++) {
            double *own = all_edges[design][axis];
            for (int channel = 0; channel <= TEST_CHANNELS; channel++)
                own[channel] = edge_of(&detector, design * id_step, axis, channel);
            designs[design].axes[axis] =
                (shoal_axis){TEST_CHANNELS, own[0], own[TEST_CHANNELS],
                             is_uneven(&detector, design, axis) ? own : NULL};
        }
    int64_t ids[TEST_MODULES], surfaces[TEST_MODULES];
    uint8_t design[TEST_MODULES], dimensions[TEST_MODULES], subspace[TEST_MODULES][2];
    double shift[TEST_MODULES][2];
    for (int64_t k = 0; k < TEST_MODULES; k++) {
        ids[k] = k * id_step;
        surfaces[k] = ~ids[k];
        design[k] = k % DESIGNS;
        dimensions[k] = 1 + k % 2;
        for (int axis = 0; axis < 2; axis++) {
            subspace[k][axis] = (k % 5 == 0) != axis;
            shift[k][axis] = shift_of(&detector, ids[k], axis);
        }
    }
    const shoal_detector_description description = {
        .size = sizeof description,
        .n_designs = DESIGNS,
        .designs = designs,
        .modules = upload(shoal_vector(ids, SHOAL_INT64, TEST_MODULES)),
        .design = upload(shoal_vector(design, SHOAL_UINT8, TEST_MODULES)),
        .shift = upload(shoal_matrix(shift, SHOAL_FLOAT64, TEST_MODULES, 2)),
        .geometry_id = upload(shoal_vector(surfaces, SHOAL_INT64, TEST_MODULES)),
        .dimensions = upload(shoal_vector(dimensions, SHOAL_UINT8, TEST_MODULES)),
        .subspace = upload(shoal_matrix(subspace, SHOAL_UINT8, TEST_MODULES, 2))};
    CHECK_OK(shoal_detector_create(context, &description, &detector.made));
    return detector;
}

/* ---- Cells ---- */

cell_list random_cells(int64_t count, int64_t modules, int64_t side, int64_t id_step) {
    const cell_list list = {temporary((size_t)count, sizeof(cell)), count};
    for (int64_t k = 0; k < count; k++) {
        cell *made = &list.cells[k];
        const bool follows = k > 0 && random_below(4) > 0;
        made->module = follows ? made[-1].module : random_below(modules) * id_step;
        for (int axis = 0; axis < 2; axis++)
            made->channels[axis] =
                follows ? (made[-1].channels[axis] + side + random_below(3) - 1) % side
                        : random_below(side);
        made->activation = (double)(random_below(5) ? random_below(100) : 0);
        made->time = (double)random_below(40);
    }
    return list;
}

void spread_in_time(cell_list list, double start, double spacing, int64_t lateness) {
    for (int64_t k = 0; k < list.count; k++) {
        start += random_below(4) ? 0 : spacing;
        list.cells[k].time = start - (double)(random_below(8) ? 0 : random_below(lateness + 1));
    }
}

static int compare_cells(const void *first, const void *second) {
    const cell *a = first, *b = second;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    if (a->module != b->module)
        return a->module < b->module ? -1 : 1;
    const int axis = a->channels[1] != b->channels[1];
    return (a->channels[axis] > b->channels[axis]) - (a->channels[axis] < b->channels[axis]);
}

void sort_cells(cell_list list) {
    qsort(list.cells, (size_t)list.count, sizeof(cell), compare_cells);
}

const shoal_array *cell_column(cell_list list, size_t offset, shoal_dtype dtype) {
    shoal_array made = shoal_vector(NULL, dtype, list.count);
    made.data = temporary((size_t)list.count, (size_t)made.strides[0]);
    for (int64_t k = 0; k < list.count; k++) {
        const char *field = (const char *)&list.cells[k] + offset;
        const bool is_real = offset == offsetof(cell, activation) || offset == offsetof(cell, time);
        if (dtype == SHOAL_FLOAT32)
            ((float *)made.data)[k] = (float)*(const double *)field;
        else if (dtype == SHOAL_FLOAT64)
            ((double *)made.data)[k] = *(const double *)field;
        else /* the low bytes, which come first */
            memcpy((char *)made.data + k * made.strides[0],
                   &(int64_t){is_real ? (int64_t)*(const double *)field : *(const int64_t *)field},
                   (size_t)made.strides[0]);
    }
    return upload(made);
}

shoal_measurements all_measurements(int64_t room) {
    const shoal_array real = shoal_vector(NULL, SHOAL_FLOAT32, room),
                      whole = shoal_vector(NULL, SHOAL_INT32, room);
    return (shoal_measurements){.size = sizeof(shoal_measurements),
                                .geometry_id = poisoned(shoal_vector(NULL, SHOAL_INT64, room)),
                                .local0 = poisoned(real),
                                .local1 = poisoned(real),
                                .var_local0 = poisoned(real),
                                .var_local1 = poisoned(real),
                                .diameter = poisoned(real),
                                .dimensions = poisoned(shoal_vector(NULL, SHOAL_UINT8, room)),
                                .subspace = poisoned(shoal_matrix(NULL, SHOAL_UINT8, room, 2)),
                                .charge = poisoned(real),
                                .n_cells = poisoned(whole),
                                .min_channel0 = poisoned(whole),
                                .min_channel1 = poisoned(whole),
                                .max_channel0 = poisoned(whole),
                                .max_channel1 = poisoned(whole)};
}

/* ---- The twin ---- */

static bool joins(const cell *a, const cell *b, const shoal_cell_options *options) {
    const int64_t across = llabs(a->channels[0] - b->channels[0]),
                  down = llabs(a->channels[1] - b->channels[1]);
    return a->event == b->event && a->module == b->module && across <= 1 && down <= 1 &&
           (options->connectivity == 8 || across + down <= 1) &&
           fabs(a->time - b->time) < options->time_window && b->activation > options->threshold;
}

static const cell *sorting;

static int compare_indices(const void *a, const void *b) {
    return compare_cells(&sorting[*(const int32_t *)a], &sorting[*(const int32_t *)b]);
}

/* A flood fill that tests all cells within a row of each. */
int32_t label_by_twin(cell_list list, const shoal_cell_options *options, int32_t *labels) {
    int32_t *order = temporary((size_t)list.count, sizeof *order), clusters = 0;
    int32_t *place = temporary((size_t)list.count, sizeof *place);
    int32_t *stack = temporary((size_t)list.count, sizeof *stack);
    for (int32_t k = 0; k < list.count; k++) {
        order[k] = k;
        labels[k] = -1;
    }
    sorting = list.cells;
    qsort(order, (size_t)list.count, sizeof *order, compare_indices);
    for (int32_t k = 0; k < list.count; k++)
        place[order[k]] = k;
    for (int32_t seed = 0; seed < list.count; seed++) {
        if (labels[seed] >= 0 || list.cells[seed].activation <= options->threshold)
            continue;
        labels[stack[0] = seed] = clusters++;
        for (int32_t waiting = 1; waiting > 0;) {
            const int32_t index = stack[--waiting];
            const cell *own = &list.cells[index];
            for (int32_t step = -1; step <= 1; step += 2)
                for (int32_t k = place[index]; k >= 0 && k < list.count; k += step) {
                    const cell *other = &list.cells[order[k]];
                    if (other->event != own->event || other->module != own->module ||
                        llabs(other->channels[1] - own->channels[1]) > 1)
                        break;
                    if (labels[order[k]] < 0 && joins(own, other, options))
                        labels[stack[waiting++] = order[k]] = labels[seed];
                }
        }
    }
    return clusters;
}

typedef struct twin_sums {
    int64_t module, size, lowest[2], highest[2];
    double charge, mean[2], spread[2];
} twin_sums;

static twin_sums *sum_by_twin(cell_list list, const int32_t *labels, int32_t clusters,
                              const test_detector *detector) {
    twin_sums *all = temporary((size_t)clusters, sizeof *all);
    for (int pass = 0; pass < 3; pass++)
        for (int64_t k = 0; k < list.count; k++) {
            if (labels[k] < 0)
                continue;
            const cell *own = &list.cells[k];
            twin_sums *sums = &all[labels[k]];
            const double share =
                sums->charge > 0 ? own->activation / sums->charge : 1 / fmax((double)sums->size, 1);
            for (int axis = 0; axis < 2; axis++) {
                const int64_t channel = own->channels[axis];
                const double centre = (edge_of(detector, own->module, axis, channel) +
                                       edge_of(detector, own->module, axis, channel + 1)) /
                                      2;
                if (sums->size == 0 || channel < sums->lowest[axis])
                    sums->lowest[axis] = channel;
                if (sums->size == 0 || channel > sums->highest[axis])
                    sums->highest[axis] = channel;
                sums->mean[axis] += pass == 1 ? share * centre : 0;
                sums->spread[axis] += pass == 2 ? share * pow(centre - sums->mean[axis], 2) : 0;
            }
            sums->module = own->module;
            sums->size += pass == 0;
            sums->charge += pass == 0 ? own->activation : 0;
        }
    return all;
}

static bool is_close(float found, double expected) {
    return fabs(found - expected) <= 1e-9 + 0x1p-23 * fabs(expected);
}

void check_measurements(cell_list list, const int32_t *labels, int32_t clusters,
                        const test_detector *detector, shoal_diameter diameter,
                        const shoal_measurements *found) {
    const twin_sums *all = sum_by_twin(list, labels, clusters, detector);
    const float *local[] = {download(found->local0)->data, download(found->local1)->data};
    const float *variance[] = {download(found->var_local0)->data,
                               download(found->var_local1)->data};
    const int32_t *lowest[] = {download(found->min_channel0)->data,
                               download(found->min_channel1)->data};
    const int32_t *highest[] = {download(found->max_channel0)->data,
                                download(found->max_channel1)->data};
    const float *diameters = download(found->diameter)->data,
                *charges = download(found->charge)->data;
    const uint8_t *dimensions = download(found->dimensions)->data;
    const uint8_t *subspaces = download(found->subspace)->data;
    const int64_t *ids = download(found->geometry_id)->data;
    const int32_t *sizes = download(found->n_cells)->data;
    for (int32_t k = 0; k < clusters; k++) {
        const twin_sums *sums = &all[k];
        const int64_t module = sums->module, number = detector ? module / detector->id_step : 1;
        double widths[4];
        for (int axis = 0; axis < 2; axis++) {
            CHECK(lowest[axis][k] == sums->lowest[axis] && highest[axis][k] == sums->highest[axis]);
            widths[axis] = edge_of(detector, module, axis, sums->highest[axis] + 1) -
                           edge_of(detector, module, axis, sums->lowest[axis]);
            const double pitch =
                widths[axis] / (double)(sums->highest[axis] - sums->lowest[axis] + 1);
            CHECK(is_close(local[axis][k], sums->mean[axis] + shift_of(detector, module, axis)));
            CHECK(is_close(variance[axis][k], sums->spread[axis] + pitch * pitch / 12));
            CHECK(subspaces[2 * k + axis] == ((number % 5 == 0) != axis));
        }
        widths[SHOAL_DIAMETER_MAXIMUM] = fmax(widths[0], widths[1]);
        widths[SHOAL_DIAMETER_DIAGONAL] = hypot(widths[0], widths[1]);
        CHECK(is_close(diameters[k], widths[diameter]) && is_close(charges[k], sums->charge));
        CHECK(ids[k] == (detector ? ~module : module) && dimensions[k] == 1 + number % 2);
        CHECK(sizes[k] == sums->size);
    }
}

/* ---- One call against the twin ---- */

shoal_cell_options default_options(void) {
    shoal_cell_options options;
    shoal_cell_options_init(&options, sizeof options);
    return options;
}

shoal_cells upload_cells(cell_list list, bool usual) {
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

void check_times(cell_list list, const int32_t *labels, int32_t clusters,
                 const shoal_array *found) {
    const cell_list earliest = {temporary((size_t)clusters, sizeof(cell)), clusters};
    for (int32_t k = 0; k < clusters; k++)
        earliest.cells[k].time = INFINITY;
    for (int32_t k = 0; k < list.count; k++)
        if (labels[k] >= 0 && list.cells[k].time < earliest.cells[labels[k]].time)
            earliest.cells[labels[k]] = list.cells[k];
    const shoal_array *expected = download(CELL_COLUMN(earliest, time, found->dtype));
    CHECK(memcmp(download(found)->data, expected->data, (size_t)(clusters * found->strides[0])) ==
          0);
}

void check_clustering(cell_list list, const shoal_cells *cells, shoal_cell_options options,
                      const test_detector *detector, bool members) {
    int32_t *expected = temporary((size_t)list.count, sizeof *expected);
    const int32_t clusters = label_by_twin(list, &options, expected);
    const int64_t room = clusters + random_below(2);
    const shoal_array *labels = poisoned(shoal_vector(NULL, SHOAL_INT32, list.count));
    shoal_measurements found = all_measurements(room);
    found.time = cells->time ? poisoned(shoal_vector(NULL, cells->time->dtype, room)) : NULL;
    found.event = cells->event ? poisoned(shoal_vector(NULL, SHOAL_INT64, room)) : NULL;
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
    const int64_t *events = found.event ? download(found.event)->data : NULL;
    for (int32_t k = 0; events && k < list.count; k++)
        CHECK(expected[k] < 0 || events[expected[k]] == list.cells[k].event);
}
