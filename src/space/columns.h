/* Kernels for the columns beside the points: their extents, and numbers for their groups. */
#pragma once

#include "primitives/key_table/key_table.h"
#include "primitives/launch.h"
#include "space/state.h"

SHOAL_FN range survey_batch(const column_state *state, int32_t batch) {
    const int32_t begin = batch * SURVEY_BATCH;
    const range rows = {begin, begin + SHOAL_MIN(state->count - begin, SURVEY_BATCH)};
    return rows;
}

SHOAL_FN void survey_integers(const column_state *state, int32_t batch, int lane) {
    const range rows = survey_batch(state, batch);
    uint64_t least = UINT64_MAX, greatest = 0;
    for (int64_t row = (int64_t)rows.begin + lane; row < rows.end; row += TEAM_SIZE) {
        const uint64_t key = integer_key(&state->values, row);
        least = SHOAL_MIN(least, key);
        greatest = SHOAL_MAX(greatest, key);
    }
    team_min64(&state->extent->least, least);
    team_min64(&state->extent->inverted_greatest, ~greatest);
}

/* Of a positive value. */
SHOAL_FN double lowest_set_bit(double value) {
    const uint64_t bits = ordered_bits(value);
    return bits << 12 ? value - from_ordered_bits(bits & (bits - 1)) : value;
}

SHOAL_FN void survey_weights(const column_state *state, int32_t batch, int lane) {
    const range rows = survey_batch(state, batch);
    double least = INFINITY, greatest = -INFINITY, finest = INFINITY;
    uint64_t negatives = 0;
    for (int64_t row = (int64_t)rows.begin + lane; row < rows.end; row += TEAM_SIZE) {
        const double weight = column_real(&state->values, row);
        if (!isfinite(weight))
            atomic_min64(&state->extent->first_bad_row, (uint64_t)row);
        least = SHOAL_MIN(least, weight);
        greatest = SHOAL_MAX(greatest, weight);
        finest = weight == 0 ? finest : SHOAL_MIN(finest, lowest_set_bit(fabs(weight)));
        negatives += weight < 0;
    }
    team_min64(&state->extent->least, ordered_bits(least));
    team_min64(&state->extent->inverted_greatest, ~ordered_bits(greatest));
    team_min64(&state->extent->finest, ordered_bits(finest));
    if (negatives)
        atomic_add64(&state->extent->negatives_less_one, negatives);
}

SHOAL_FN bool begins_group(const column_state *state, int32_t row) {
    return row == 0 ||
           column_integer(&state->values, row) != column_integer(&state->values, row - 1);
}

SHOAL_FN void key_run(const column_state *state, int32_t row) {
    if (!is_marked(state->heads, row))
        return;
    const int32_t run = rank_of(state->heads, row);
    state->keys[run] = integer_key(&state->values, row) - state->least;
    state->order[run] = run;
}

SHOAL_FN bool is_distinct(const column_state *state, int32_t place) {
    return place == 0 || state->keys[place] != state->keys[place - 1];
}

SHOAL_FN void number_run(const column_state *state, int32_t place) {
    state->run_numbers[state->order[place]] = run_of(state->distinct, place);
}

SHOAL_FN void number_member(const column_state *state, int32_t row) {
    state->numbers[row] = state->run_numbers[run_of(state->heads, row)];
}

/* For another column than the one that was sorted. Unknown values share one further number. */
SHOAL_FN void look_up_group(const column_state *state, int32_t row) {
    const uint64_t key = integer_key(&state->values, row) - state->least;
    const int32_t place = lower_bound(wide_keys(state->keys), 0, state->runs, key);
    state->numbers[row] = place < state->runs && state->keys[place] == key
                              ? rank_of(state->distinct, place)
                              : state->distinct_count;
}
