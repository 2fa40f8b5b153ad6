/* Sorted cells on the CPU, in tiles that no cluster leaves.
 *
 * A tile ends where the module changes or a row is skipped. One thread takes it from the input to
 * the outputs within its cache, in loops whose branches do not depend on the cells. */
#pragma once

#include <sched.h>

#include "common/cells/measure.h"
#include "common/union_find.h"
#include "cpu/pool.h"
#include "cpu/vector.h"

enum {
    TILE_CELLS = 3072, /* unless no cut follows; its arrays then fit the L2 cache */
    MAX_TILE_CELLS = 65000,
    MAX_TILE_CLUSTERS = 1 << 14,
    NEAR_CUT_CELLS = 256, /* a cut is looked for here first, and then at the module's end */
    CELLS_PER_THREAD = 4 * TILE_CELLS, /* fewer are not worth a thread's space */
    /* A key is a row number and a column. The number grows by 2 at a cut, so keys ascend in
     * a tile. */
    ONE_ROW = 1 << 14,
    KEYS_AT_ONCE = LANES_32 + 4, /* a vector of cells passes about as many in the rows above */
    PADDING = LANES_32 + KEYS_AT_ONCE,
};

/* One thread's. The cell arrays begin with the cell before the tile. */
typedef struct tile_space {
    uint64_t *modules;
    int32_t *channels[2], *keys;
    float *weights;   /* negative for a dropped cell */
    int32_t *origins; /* of the cells that a threshold leaves */
    int32_t *links;   /* a lower cell of the cluster; then the cluster */
    int32_t *first_cells;
    cluster_sums *sums;
    int32_t in_use;
} tile_space;

typedef struct tile_job {
    const cells_state *state;
    int32_t *cuts;
    int32_t *ends; /* the clusters up to each tile's end, or -1 until that is known */
    tile_space *spaces;
    int32_t capacity, threads, next_tile;
    uint32_t has_descent, gave_up;
} tile_job;

static int32_t most_tiles(int32_t cells) {
    return cells / TILE_CELLS + 1;
}

static void plan_tiles(scratch_plan *plan, void *opaque) {
    tile_job *job = opaque;
    const int32_t cells = SHOAL_MIN(job->capacity, MAX_TILE_CELLS) + 1 + PADDING;
    job->cuts = PLAN_ARRAY(plan, int32_t, most_tiles(job->capacity) + 1);
    job->ends = PLAN_ARRAY(plan, int32_t, most_tiles(job->capacity) + 1);
    job->spaces = PLAN_ARRAY(plan, tile_space, job->threads);
    for (int thread = 0; thread < job->threads; thread++) {
        tile_space space = {0};
        space.modules = PLAN_ARRAY(plan, uint64_t, cells);
        for (int axis = 0; axis < 2; axis++)
            space.channels[axis] = PLAN_ARRAY(plan, int32_t, cells);
        space.weights = PLAN_ARRAY(plan, float, cells);
        space.keys = PLAN_ARRAY(plan, int32_t, cells);
        space.links = PLAN_ARRAY(plan, int32_t, cells);
        space.origins = PLAN_ARRAY(plan, int32_t, cells);
        space.first_cells = PLAN_ARRAY(plan, int32_t, cells);
        space.sums = PLAN_ARRAY(plan, cluster_sums, SHOAL_MIN(cells, MAX_TILE_CLUSTERS));
        if (plan->base)
            job->spaces[thread] = space;
    }
}

static int32_t tile_threads(const shoal_context *context, int32_t cells) {
    return SHOAL_MIN(context->threads, cells / CELLS_PER_THREAD + 1);
}

static size_t cell_tile_bytes(const shoal_context *context, int32_t cells) {
    tile_job job = {.capacity = cells, .threads = tile_threads(context, cells)};
    return shoal_measure_plan(plan_tiles, &job);
}

/* ---- Cutting ---- */

static int64_t scan_for_cut(const cells_state *state, int64_t cell, int64_t end) {
    while (cell < end && module_of(state, cell) == module_of(state, cell - 1) &&
           (uint64_t)channel_of(state, cell, 1) - (uint64_t)channel_of(state, cell - 1, 1) <= 1)
        cell++;
    return cell;
}

/* Where the tile from `begin` ends, or -1 if it would be too long. */
static int32_t end_of_tile(const cells_state *state, int64_t begin) {
    const int64_t limit = SHOAL_MIN(begin + MAX_TILE_CELLS, state->count);
    const int64_t near = SHOAL_MIN(begin + TILE_CELLS + NEAR_CUT_CELLS, limit);
    int64_t low = scan_for_cut(state, SHOAL_MIN(begin + TILE_CELLS, limit), near), high = limit;
    if (low < near)
        return (int32_t)low;
    const uint64_t module = module_of(state, --low);
    if (limit < state->count && module_of(state, limit) == module) {
        const int64_t cut = scan_for_cut(state, near, limit);
        return cut < limit ? (int32_t)cut : -1;
    }
    while (high - low > 1)
        *(module_of(state, (low + high) / 2) == module ? &low : &high) = (low + high) / 2;
    return (int32_t)high;
}

/* ---- Loading. Each returns whether the cells are fit for a tile. ---- */

/* Runs `statement` on `typed`, a copy of the column whose dtype and stride are constants if they
 * are usual ones, so that its loops are vectorised. */
#define WITH_USUAL_TYPE(values, name, type, statement)                                             \
    if ((values).dtype == (name) && (values).stride == sizeof(type)) {                             \
        const column typed = {(values).data, sizeof(type), name};                                  \
        statement;                                                                                 \
    } else if ((values).dtype == (name)) {                                                         \
        const column typed = {(values).data, (values).stride, name};                               \
        statement;                                                                                 \
    } else
#define WITH_ANY_TYPE(values, statement)                                                           \
    WITH_USUAL_TYPE(values, SHOAL_INT32, int32_t, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_UINT32, uint32_t, statement)                                     \
    WITH_USUAL_TYPE(values, SHOAL_INT64, int64_t, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_UINT64, uint64_t, statement)                                     \
    WITH_USUAL_TYPE(values, SHOAL_FLOAT32, float, statement)                                       \
    WITH_USUAL_TYPE(values, SHOAL_FLOAT64, double, statement) {                                    \
        const column typed = values;                                                               \
        statement;                                                                                 \
    }

SHOAL_FN void load_modules(column from, int64_t first, int64_t count, uint64_t *restrict to) {
    for (int64_t k = 0; k < count; k++)
        to[k] = (uint64_t)column_integer(&from, first + k);
}

SHOAL_FN bool load_channels(column from, int64_t first, int64_t count, int32_t *restrict to) {
    uint32_t bad = 0;
    for (int64_t k = 0; k < count; k++) {
        const int64_t channel = column_integer(&from, first + k);
        to[k] = (int32_t)channel;
        bad |= !is_channel(channel, from.dtype);
    }
    return !bad;
}

SHOAL_FN bool load_weights(column from, int64_t first, int64_t count, double threshold,
                           float *restrict to) {
    uint32_t bad = 0;
    for (int64_t k = 0; k < count; k++) {
        to[k] = (float)column_real(&from, first + k);
        bad |= !(from.dtype == SHOAL_FLOAT64 ? is_activation(column_real(&from, first + k))
                                             : (to[k] >= 0) & (to[k] <= FLT_MAX));
    }
    for (int64_t k = 0; threshold >= 0 && k < count; k++)
        to[k] = column_real(&from, first + k) > threshold ? to[k] : -1.0F;
    return !bad;
}

static column column_or(const cells_state *state, int which, const int32_t *fallback) {
    return state->in[which].data ? state->in[which]
                                 : (column){(const char *)fallback, 0, SHOAL_INT32};
}

static bool load_tile(const cells_state *state, tile_space *space, int32_t first, int32_t count) {
    static const int32_t zero = 0, one = 1;
    const column modules = column_or(state, CELL_MODULE, &zero);
    const column activations = column_or(state, CELL_ACTIVATION, &one);
    bool fit = true;
    space->modules[0] = module_of(state, SHOAL_MAX(first - 1, 0));
    WITH_ANY_TYPE(modules, load_modules(typed, first, count, space->modules + 1))
    for (int axis = 0; axis < 2; axis++) {
        const column channels = column_or(state, CELL_CHANNEL0 + axis, &zero);
        space->channels[axis][0] = (int32_t)channel_of(state, SHOAL_MAX(first - 1, 0), axis);
        WITH_ANY_TYPE(channels,
                      fit &= load_channels(typed, first, count, space->channels[axis] + 1))
    }
    WITH_ANY_TYPE(activations,
                  fit &= load_weights(typed, first, count, state->threshold, space->weights + 1))
    return fit;
}

/* Returns whether the cells are sorted, and their columns fit the keys. */
static bool make_keys(tile_job *job, tile_space *space, int32_t count) {
    const uint64_t *restrict modules = space->modules;
    const int32_t *restrict columns = space->channels[0], *restrict rows = space->channels[1];
    uint32_t *restrict keys = (uint32_t *)space->keys, unsorted = 0;
    uint64_t descends = 0;
    int32_t least = INT32_MAX, greatest = INT32_MIN;
    for (int64_t k = 1; k <= count; k++) {
        descends |= modules[k] < modules[k - 1];
        keys[k] = modules[k] != modules[k - 1];
    }
    for (int64_t k = 1; k <= count; k++) {
        const uint32_t same = keys[k] - 1, step = (uint32_t)rows[k] - (uint32_t)rows[k - 1];
        unsorted |=
            same & ((rows[k] < rows[k - 1]) | ((step == 0) & (columns[k] < columns[k - 1])));
        keys[k] =
            SHOAL_MIN(step | ~same, 2) * ONE_ROW + (uint32_t)columns[k] - (uint32_t)columns[k - 1];
        least = SHOAL_MIN(least, columns[k]);
        greatest = SHOAL_MAX(greatest, columns[k]);
    }
    keys[0] = 0;
    keys[1] = 3 * ONE_ROW;
    uint32_t key = 0;
    SHOAL_UNROLL
    for (int64_t k = 1; k <= count; k++)
        keys[k] = key += keys[k];
    if (descends)
        racy_store(&job->has_descent, 1);
    return !unsorted && (int64_t)greatest - least + 2 < ONE_ROW;
}

/* Closes the gaps that the threshold leaves. Returns how many cells stay, or -1 for a bad one. */
static int32_t drop_weak_cells(const detector_tables *detector, const tile_space *space,
                               int32_t count) {
    const tile_space own = *space;
    int32_t kept = 0;
    for (int32_t k = 1; k <= count; k++) {
        sensor on;
        if (!find_sensor(detector, own.modules[k], &on) ||
            !has_cell(&on, (int32_t[]){own.channels[0][k], own.channels[1][k]}))
            return -1;
        const bool stays = own.weights[k] >= 0;
        own.modules[kept + 1] = own.modules[k];
        own.channels[0][kept + 1] = own.channels[0][k];
        own.channels[1][kept + 1] = own.channels[1][k];
        own.keys[kept + 1] = own.keys[k];
        own.weights[kept + 1] = own.weights[k];
        own.origins[kept] = k - 1;
        kept += stays;
    }
    return kept;
}

/* ---- Labelling ---- */

/* For a vector of cells: where the cells above left, above and above right begin, and where they
 * end. The search starts at `from`, which is not after any of those. */
SHOAL_FN void find_row_above(const int32_t *keys, vector_i32 own, int32_t last_key, int64_t from,
                             vector_i32 bounds[4]) {
    SHOAL_UNROLL
    for (int k = 0; k < 4; k++)
        bounds[k] = (vector_i32){0} + (int32_t)from;
    do {
        SHOAL_UNROLL
        for (int step = 0; step < KEYS_AT_ONCE; step++) {
            const vector_i32 gap = own - keys[from++];
            SHOAL_UNROLL
            for (int k = 0; k < 4; k++)
                bounds[k] -= gap > ONE_ROW + 1 - k;
        }
    } while (keys[from] <= last_key - ONE_ROW + 1);
}

/* Links each cell to the lowest that touches it from before, or to itself. The others that do are
 * of that cluster already, unless no cell lies between the left or above left, and the
 * above right. */
SHOAL_FN void link_cells(const tile_space *space, int32_t count, bool joins_corners) {
    int32_t *keys = space->keys, *links = space->links;
    for (int k = 1; k <= PADDING; k++)
        keys[count + k] = INT32_MAX;
    vector_i32 cell;
    for (int lane = 0; lane < LANES_32; lane++)
        cell[lane] = 1 + lane;
    for (int64_t k = 1, from = 0; k <= count; k += LANES_32, cell += LANES_32) {
        const vector_i32 own = *(vector_i32 *)(keys + k);
        const vector_i32 has_left = own - *(vector_i32 *)(keys + k - 1) <= 1;
        vector_i32 bounds[4];
        find_row_above(keys, own, keys[SHOAL_MIN(k + LANES_32 - 1, count)], from, bounds);
        from = bounds[0][LANES_32 - 1];
        const vector_i32 begin = bounds[!joins_corners], end = bounds[2 + joins_corners];
        *(vector_i32 *)(links + k) = either(end > begin, begin, cell + has_left);

        const vector_i32 breaks = joins_corners ? (end > bounds[2]) & (bounds[1] == bounds[2]) &
                                                      (has_left | (bounds[1] > begin))
                                                : (end > begin) & has_left;
        for (uint32_t lanes = signs_32(breaks & (cell <= count)); lanes; lanes &= lanes - 1) {
            const int lane = lowest_bit(lanes);
            const int32_t a = find_root(links, has_left[lane] ? cell[lane] - 1 : begin[lane]),
                          b = find_root(links, end[lane] - 1);
            links[SHOAL_MAX(a, b)] = SHOAL_MIN(a, b);
        }
    }
}

/* Turns the links into clusters, and returns their number. */
static int32_t number_clusters(const tile_space *space, int32_t count) {
    int32_t *links = space->links, *first_cells = space->first_cells;
    int64_t clusters = 0;
    SHOAL_UNROLL
    for (int64_t k = 1; k <= count; k++) {
        const int64_t lower = links[k];
        links[k] = (int32_t)clusters;
        links[k] = links[lower];
        first_cells[clusters] = (int32_t)k;
        clusters += lower == k;
    }
    return (int32_t)clusters;
}

/* ---- Measuring. Each returns whether the detector has the cells. ---- */

static void start_sums(const tile_space *space, int32_t clusters) {
    const tile_space own = *space;
    for (int32_t k = 0; k < clusters; k++) {
        const int32_t cell = own.first_cells[k];
        own.sums[k] = sums_about((int32_t[]){own.channels[0][cell], own.channels[1][cell]});
    }
}

/* Explicit edges need each cell's sensor. */
static bool sum_cell_by_cell(const detector_tables *detector, const tile_space *space,
                             int32_t count) {
    const double *edges[2] = {NULL, NULL};
    sensor on = {0};
    for (int32_t k = 1; k <= count; k++) {
        const int32_t channels[2] = {space->channels[0][k], space->channels[1][k]};
        if (k == 1 || space->modules[k] != on.module) {
            if (!find_sensor(detector, space->modules[k], &on))
                return false;
            for (int axis = 0; axis < 2; axis++)
                edges[axis] = edges_of(detector, &on, axis);
        }
        if (!has_cell(&on, channels))
            return false;
        add_cell(&space->sums[space->links[k]], edges, channels, space->weights[k]);
    }
    return true;
}

typedef double axis_reals __attribute__((vector_size(2 * sizeof(double)), aligned(8), may_alias));
typedef int32_t axis_integers
    __attribute__((vector_size(2 * sizeof(int32_t)), aligned(4), may_alias));

/* add_cell at an even pitch, for both axes at once. */
SHOAL_FN void add_in_vectors(const tile_space *space, int64_t k) {
    cluster_sums *sums = &space->sums[space->links[k]];
    const axis_integers channels = {space->channels[0][k], space->channels[1][k]};
    const axis_reals distance =
        __builtin_convertvector(channels - *(axis_integers *)sums->origin, axis_reals);
    const double weight = weight_of(space->weights[k]);
    *(axis_reals *)sums->first += weight * distance;
    *(axis_reals *)sums->second += weight * distance * distance;
    sums->weight += weight;
    sums->size++;
    sums->lowest[0] = SHOAL_MIN(sums->lowest[0], channels[0]);
    for (int axis = 0; axis < 2; axis++)
        sums->highest[axis] = SHOAL_MAX(sums->highest[axis], channels[axis]);
}

/* Neighbouring cells mostly add to the same sums, and would wait for each other. */
static void sum_in_vectors(const tile_space *space, int32_t count) {
    enum { STREAMS = 4 };
    const tile_space own = *space;
    const int64_t length = count / STREAMS;
    for (int64_t k = 1; k <= length; k++) {
        SHOAL_UNROLL
        for (int stream = 0; stream < STREAMS; stream++)
            add_in_vectors(&own, k + stream * length);
    }
    for (int64_t k = STREAMS * length + 1; k <= count; k++)
        add_in_vectors(&own, k);
}

SHOAL_FN bool write_clusters(const cells_state *state, const tile_space *space, int32_t before,
                             int32_t clusters) {
    for (int64_t k = 0; k < clusters; k++) {
        const cluster_sums *sums = &space->sums[k];
        sensor on;
        if (!find_sensor(&state->detector, space->modules[space->first_cells[k]], &on) ||
            !has_cell(&on, sums->lowest) || !has_cell(&on, sums->highest))
            return false;
        if (before + k < state->room)
            write_measurement(state, before + k, &on, sums, true);
    }
    return true;
}

/* The tile has `count` cells, of which `kept` are in its space. */
static void write_labels(const tile_space *space, int32_t *restrict labels, int32_t count,
                         int32_t kept, int32_t before) {
    const int32_t *restrict clusters = space->links + 1;
    for (int64_t k = 0; k < count; k++)
        labels[k] = kept < count ? NO_SET : before + clusters[k];
    for (int64_t k = 0; kept < count && k < kept; k++)
        labels[space->origins[k]] = before + clusters[k];
}

static bool write_tile(const cells_state *given, const tile_space *space, int32_t before,
                       int32_t clusters) {
    const cells_state state = *given;
    const tile_space own = *space;
    if (state.detector.slots && !state.detector.has_edges) /* a copy without those tests */
        return write_clusters(&state, &own, before, clusters);
    return write_clusters(&state, &own, before, clusters);
}

/* ---- Threads ---- */

/* Tiles are taken in order and never put down, so the one before is sure to finish. */
static int32_t pass_count_on(tile_job *job, int32_t tile, int32_t clusters) {
    int32_t before;
    while ((before = racy_load(&job->ends[tile])) < 0)
        sched_yield();
    racy_store(&job->ends[tile + 1], before + clusters);
    return before;
}

/* Returns the number of clusters, or -1 if the tile is unfit. */
static int32_t sum_clusters(const cells_state *state, const tile_space *space, int32_t count) {
    if (state->joins_corners)
        link_cells(space, count, true);
    else
        link_cells(space, count, false);
    const int32_t clusters = number_clusters(space, count);
    if (clusters > MAX_TILE_CLUSTERS)
        return -1;
    start_sums(space, clusters);
    if (state->detector.has_edges)
        return sum_cell_by_cell(&state->detector, space, count) ? clusters : -1;
    sum_in_vectors(space, count);
    return clusters;
}

static void cluster_tile(tile_job *job, tile_space *space, int32_t tile) {
    const cells_state *state = job->state;
    const int32_t first = job->cuts[tile], count = job->cuts[tile + 1] - first;
    int32_t kept = -1;
    if (!racy_load(&job->gave_up) && load_tile(state, space, first, count) &&
        make_keys(job, space, count))
        kept = state->threshold < 0 ? count : drop_weak_cells(&state->detector, space, count);
    const int32_t clusters = kept < 0 ? -1 : sum_clusters(state, space, kept);
    const int32_t before = pass_count_on(job, tile, SHOAL_MAX(clusters, 0));
    if (clusters >= 0 && write_tile(state, space, before, clusters))
        write_labels(space, state->sets.labels + first, count, kept, before);
    else
        racy_store(&job->gave_up, 1);
}

static void cluster_some_tiles(const void *opaque, int64_t begin, int64_t end) {
    tile_job *job = (tile_job *)opaque;
    int free = 0;
    while (__atomic_exchange_n(&job->spaces[free].in_use, 1, __ATOMIC_ACQUIRE))
        if (++free == job->threads) {
            free = 0;
            sched_yield();
        }
    for (; begin < end; begin++)
        cluster_tile(job, &job->spaces[free], atomic_add(&job->next_tile, 1));
    __atomic_store_n(&job->spaces[free].in_use, 0, __ATOMIC_RELEASE);
}

static void cluster_in_tiles(shoal_context *context, const void *given, int64_t capacity) {
    if (!given || failed(context))
        return;
    cells_state state = *(const cells_state *)given;
    state.count = (int32_t)length_within(state.n_cells, state.count);
    tile_job job = {.state = &state,
                    .capacity = (int32_t)capacity,
                    .threads = tile_threads(context, (int32_t)capacity),
                    .gave_up = state.count < 0};
    plan_tiles(&(scratch_plan){.base = (uintptr_t)state.tile_scratch}, &job);
    int32_t tiles = 0;
    for (job.cuts[0] = job.ends[0] = 0; !job.gave_up && job.cuts[tiles] < state.count; tiles++) {
        job.cuts[tiles + 1] = end_of_tile(&state, job.cuts[tiles]);
        job.ends[tiles + 1] = -1;
        job.gave_up = job.cuts[tiles + 1] < 0;
    }
    if (!job.gave_up)
        shoal_parallel_for(context, tiles, 1, cluster_some_tiles, &job);
    report_tiles(&state, job.gave_up ? 0 : job.ends[tiles],
                 job.gave_up       ? TILES_GAVE_UP
                 : job.has_descent ? TILES_DONE_IF_NO_REPEAT
                                   : TILES_DONE);
}
