/* The kernels of state.h. */
#pragma once

#include "cells/measure.h"
#include "cells/stream/state.h"
#include "primitives/launch.h"
#include "primitives/program.h"

/* ---- Before the clustering ---- */

SHOAL_FN void copy_cell(const cell_columns *from, int32_t cell, const cell_columns *to,
                        int32_t place) {
    to->modules[place] = from->modules[cell];
    to->times[place] = from->times[cell];
    to->channels[0][place] = from->channels[0][cell];
    to->channels[1][place] = from->channels[1][cell];
    to->weights[place] = from->weights[cell];
}

/* A bad value stays bad in the narrower type, for the clustering to find. Returns its time's key.
 */
SHOAL_FN uint64_t convert_cell(const stream_state *state, int32_t cell, int32_t place) {
    const cells_state *chunk = &state->chunk;
    const cell_columns *to = &state->columns;
    request_cell(chunk, cell);
    const double activation = activation_of(chunk, cell);
    const uint64_t time = column_key(&chunk->in[CELL_TIME], cell);
    to->modules[place] = module_of(chunk, cell);
    put_key(to->times, state->cells.in[CELL_TIME].dtype, place, time);
    SHOAL_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int64_t channel = channel_of(chunk, cell, axis);
        to->channels[axis][place] = is_channel(channel, chunk->in[CELL_CHANNEL0 + axis].dtype)
                                        ? (int32_t)channel
                                        : INT32_MAX;
    }
    to->weights[place] = !is_activation(activation, chunk->threshold) ? NAN
                         : activation > chunk->threshold              ? (float)activation
                                                                      : DROPPED_WEIGHT;
    return time;
}

SHOAL_FN void take_in(const stream_state *state, int32_t batch, int lane) {
    const int64_t begin = (int64_t)batch * INTAKE_BATCH,
                  end = SHOAL_MIN(begin + INTAKE_BATCH, state->cells.count);
    uint64_t earliest = UINT64_MAX, latest = 0;
    for (int64_t place = begin + lane; place < end; place += TEAM_SIZE) {
        if (place < state->before.count) {
            copy_cell(&state->before.columns, (int32_t)place, &state->columns, (int32_t)place);
            continue;
        }
        const uint64_t time =
            convert_cell(state, (int32_t)place - state->before.count, (int32_t)place);
        earliest = SHOAL_MIN(earliest, time);
        latest = SHOAL_MAX(latest, time);
    }
    team_min64(&state->counters->earliest, earliest);
    team_min64(&state->counters->inverted_latest, ~latest);
}

/* ---- What becomes of each cluster and cell ---- */

SHOAL_FN void add_folded(const cells_state *cells, cluster_total *total,
                         const folded_cluster *folded) {
    cluster_sums *sums = &total->sums;
    const cluster_sums *more = &folded->total.sums;
    sensor on;
    find_sensor(&cells->detector, module_of(cells, total->first_cell), &on);
    /* The heavier part keeps its origin, so that little cancels in the variance. */
    const bool moves = more->weight > sums->weight;
    const cluster_sums stays = moves ? *more : *sums, moved = moves ? *sums : *more;
    for (int axis = 0; axis < 2; axis++) {
        const double shift = distance_along(edges_of(&cells->detector, &on, axis),
                                            stays.origin[axis], moved.origin[axis]);
        sums->origin[axis] = stays.origin[axis];
        sums->first[axis] = stays.first[axis] + moved.first[axis] + shift * moved.weight;
        sums->second[axis] = stays.second[axis] + moved.second[axis] +
                             shift * (2 * moved.first[axis] + shift * moved.weight);
        sums->lowest[axis] = SHOAL_MIN(stays.lowest[axis], moved.lowest[axis]);
        sums->highest[axis] = SHOAL_MAX(stays.highest[axis], moved.highest[axis]);
    }
    sums->weight += more->weight;
    const int64_t size = (int64_t)sums->size - folded->ghosts + more->size;
    sums->size = (int32_t)SHOAL_MIN(size, INT32_MAX);
    total->earliest = SHOAL_MIN(total->earliest, folded->total.earliest);
}

/* For one thread: they are few, and several may have become one cluster. */
SHOAL_FN void unfold_clusters(const stream_state *state, int32_t item) {
    const cells_state *cells = &state->cells;
    for (int32_t k = item; k < state->before.folded_count; k++) {
        const folded_cluster *folded = &state->before.folded[k];
        add_folded(cells, &cells->totals[cells->sets.labels[folded->total.first_cell]], folded);
    }
}

SHOAL_FN bool is_live_time(const stream_state *state, uint64_t time) {
    return time >= state->horizon || is_in_window(&state->cells, time, state->horizon);
}

SHOAL_FN bool is_live(const stream_state *state, int32_t cell) {
    return is_live_time(state, column_key(&state->cells.in[CELL_TIME], cell));
}

SHOAL_FN void clear_open(const stream_state *state, int32_t word) {
    state->open[word].bits = 0;
}

SHOAL_FN void mark_open(const stream_state *state, int32_t cell) {
    const int32_t cluster = state->cells.sets.labels[cell];
    if (is_live(state, cell) && cluster != NO_SET &&
        !(racy_load(&state->open[cluster / WORD_BITS].bits) >> cluster % WORD_BITS & 1))
        set_mark(state->open, (uint32_t)cluster);
}

SHOAL_FN bool is_open(const stream_state *state, int32_t cluster) {
    return cluster != NO_SET && is_marked(state->open, (uint32_t)cluster);
}

SHOAL_FN bool is_folded(const stream_state *state, int32_t cluster) {
    const cluster_total *total = &state->cells.totals[cluster];
    return is_open(state, cluster) && total->sums.size >= LEAST_FOLDED &&
           !is_live_time(state, total->earliest);
}

SHOAL_FN bool is_held(const stream_state *state, int32_t cell) {
    const int32_t cluster = state->cells.sets.labels[cell];
    return is_open(state, cluster) &&
           (!is_marked(state->folded, (uint32_t)cluster) || is_live(state, cell) ||
            cell == state->cells.totals[cluster].first_cell);
}

/* An item is a sleeper, or after those a cell. */
SHOAL_FN int32_t cluster_of_item(const stream_state *state, int32_t item) {
    const int32_t cell = item - state->before.sleeper_count;
    return state->cells.sets.labels[cell < 0 ? state->before.sleeper_anchors[item] : cell];
}

SHOAL_FN bool is_asleep(const stream_state *state, int32_t item) {
    const int32_t cell = item - state->before.sleeper_count;
    return is_open(state, cluster_of_item(state, item)) &&
           (cell < 0 || !is_marked(state->held, (uint32_t)cell));
}

SHOAL_FN bool is_labelled(const stream_state *state, int32_t item) {
    return !is_open(state, cluster_of_item(state, item));
}

SHOAL_STEP(clear_open, stream_state)
SHOAL_STEP(mark_open, stream_state)
SHOAL_MARK_STEP(is_folded, stream_state)
SHOAL_MARK_STEP(is_held, stream_state)
SHOAL_MARK_STEP(is_asleep, stream_state)
SHOAL_MARK_STEP(is_labelled, stream_state)

SHOAL_FN void sort_out(runner *run, const stream_state *state) {
    const int64_t words = bitmap_words(state->clusters);
    stream_counters found = {0};
    RUN(run, clear_open, state, 0, words);
    RUN(run, mark_open, state, 0, state->finishes ? 0 : state->cells.count);
    found.open = rank_words(run, state->open, words, WORD_OF_MARKS);
    found.folded = RUN_MARKS(run, is_folded, state, state->clusters, state->folded);
    found.held = RUN_MARKS(run, is_held, state, state->cells.count, state->held);
    if (state->gives_labels) {
        found.sleepers = RUN_MARKS(run, is_asleep, state, state->items, state->asleep);
        found.labelled = RUN_MARKS(run, is_labelled, state, state->items, state->labelled);
    }
    if (is_leader(run))
        *state->counters = found;
}

/* ---- Passing them on, to the outputs or to the next call ---- */

SHOAL_FN int32_t row_of(const stream_state *state, int32_t cluster) {
    return cluster - rank_of(state->open, (uint32_t)cluster);
}

SHOAL_FN int32_t anchor_of(const stream_state *state, int32_t cluster) {
    return rank_of(state->held, (uint32_t)state->cells.totals[cluster].first_cell);
}

SHOAL_FN void pass_cluster_on(const stream_state *state, int32_t cluster) {
    const cluster_total *total = &state->cells.totals[cluster];
    if (!is_open(state, cluster)) {
        write_total(&state->cells, row_of(state, cluster), total);
    } else if (is_marked(state->folded, (uint32_t)cluster)) {
        const folded_cluster folded = {{total->sums, total->earliest, anchor_of(state, cluster)},
                                       0};
        state->after.folded[rank_of(state->folded, (uint32_t)cluster)] = folded;
    }
}

SHOAL_FN int64_t number_of(const stream_state *state, int32_t cell) {
    const int32_t held = state->before.count;
    return cell < held ? state->before.numbers[cell] : state->first_number + (cell - held);
}

SHOAL_FN void hold_cell(const stream_state *state, int32_t cell) {
    if (!is_marked(state->held, (uint32_t)cell))
        return;
    const held_cells *after = &state->after;
    const int32_t place = rank_of(state->held, (uint32_t)cell),
                  cluster = state->cells.sets.labels[cell];
    const bool is_ghost = is_marked(state->folded, (uint32_t)cluster);
    copy_cell(&state->columns, cell, &after->columns, place);
    after->anchors[place] = is_ghost ? anchor_of(state, cluster) : NO_CELL;
    if (is_ghost)
        atomic_add(&after->folded[rank_of(state->folded, (uint32_t)cluster)].ghosts, 1);
    if (after->numbers)
        after->numbers[place] = number_of(state, cell);
}

SHOAL_FN void pass_number_on(const stream_state *state, int32_t item) {
    const int32_t cell = item - state->before.sleeper_count, cluster = cluster_of_item(state, item);
    const int64_t number = cell < 0 ? state->before.sleeper_numbers[item] : number_of(state, cell);
    if (is_marked(state->labelled, (uint32_t)item)) {
        const int32_t place = rank_of(state->labelled, (uint32_t)item);
        state->hits[place] = number;
        state->labels[place] =
            cluster == NO_SET ? NO_SET : state->first_cluster + row_of(state, cluster);
    } else if (is_marked(state->asleep, (uint32_t)item)) {
        const int32_t place = rank_of(state->asleep, (uint32_t)item);
        state->after.sleeper_numbers[place] = number;
        state->after.sleeper_anchors[place] = anchor_of(state, cluster);
    }
}

#define STREAM_LAUNCHER(kind, name) SHOAL_##kind(name, stream_state)
STREAM_KERNEL_LIST(STREAM_LAUNCHER)
