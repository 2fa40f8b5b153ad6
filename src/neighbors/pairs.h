/* The contract's test on two input points, and what each pass does with a pair of neighbours. */
#pragma once

#include "neighbors/state.h"
#include "primitives/union_find.h"
#include "space/distance.h"
#include "space/labels.h"

SHOAL_FN double measure_of(const search_state *search, const distance_rule *rule, int32_t query,
                           int32_t point) {
    return measure_between(rule, &search->queries.input, query, &search->points.input, point);
}

SHOAL_FN int128 point_weight(const search_state *search, int32_t point) {
    return weight_at(&search->weighing, &search->points.input.weights, point);
}

SHOAL_FN void check_row(const input_points *input, int32_t row, uint64_t *first_bad) {
    if (!is_finite_row(input, row))
        atomic_min64(first_bad, (uint64_t)row);
}

SHOAL_FN void check_point(const search_state *search, int32_t row) {
    check_row(&search->points.input, row, &search->counters->first_bad_point);
}

SHOAL_FN void check_query(const search_state *search, int32_t row) {
    check_row(&search->queries.input, row, &search->counters->first_bad_query);
}

/* One of `parts` places among `count`, scattered within its own part, so that no period shows. */
SHOAL_FN int64_t sample_place(int64_t count, int part, int parts) {
    return (part * count + (int64_t)((mix_bits((uint64_t)part) >> 32) * (uint64_t)count >> 32)) /
           parts;
}

/* Axis by axis. */
SHOAL_FN void take_sample(const search_state *search, int32_t axis) {
    const input_points *input = &search->points.input;
    const int parts = SHOAL_MIN(input->count, SAMPLE_POINTS);
    for (int part = 0; part < parts; part++)
        search->sample[(int64_t)axis * parts + part] =
            input_value(input, (int32_t)sample_place(input->count, part, parts), axis);
}

/* ---- Pairs that come in no order ---- */

SHOAL_FN bool is_in_batch(const search_state *search, int32_t query) {
    return query >= search->batch.begin && query < search->batch.end;
}

SHOAL_FN int32_t *row_of(const search_state *search, int32_t query) {
    return search->neighbors + (search->offsets[query] - search->first_offset);
}

SHOAL_FN bool may_lower_label(const search_state *search, int32_t border, int32_t core) {
    return !is_marked(search->core, border) && is_marked(search->core, core) &&
           racy_load(&search->labels[core]) < racy_load(&search->labels[border]);
}

SHOAL_FN bool wants_more(const search_state *search, int32_t query) {
    return search->sums ? !is_ample(&search->weighing, &search->sums[query])
                        : racy_load(&search->counts[query]) < search->limit;
}

/* False if the pair would change nothing, so that in a crowd most need no test. */
SHOAL_FN bool pair_matters(const search_state *search, int32_t a, int32_t b) {
    if (search->pass == PASS_COUNT)
        return racy_load(&search->counters->pairs) <= search->products.list_room ||
               wants_more(search, a) || (search->each_pair_once && wants_more(search, b));
    if (search->pass == PASS_LINK)
        return is_marked(search->core, a) && is_marked(search->core, b) &&
               !known_united(search->parent, a, b);
    if (search->pass == PASS_ATTACH && search->query_labels != search->labels)
        return search->labels[b] < racy_load(&search->query_labels[a]);
    return search->pass == PASS_FILL || may_lower_label(search, a, b) ||
           may_lower_label(search, b, a);
}

SHOAL_FN void add_to_row(const search_state *search, int32_t query, int32_t point) {
    if (!is_in_batch(search, query))
        return;
    if (search->sums) {
        add_to_sum(&search->sums[query], point_weight(search, point));
        return;
    }
    const int32_t place = atomic_add(&search->counts[query], 1);
    if (search->pass == PASS_FILL)
        row_of(search, query)[place] = point;
}

/* For a pair that matters. */
SHOAL_FN void use_pair(const search_state *search, int32_t a, int32_t b) {
    if (search->pass == PASS_LINK) {
        unite(search->parent, a, b);
    } else if (search->pass == PASS_ATTACH) {
        const bool a_is_core = search->query_labels == search->labels && is_marked(search->core, a);
        atomic_min(&search->query_labels[a_is_core ? b : a],
                   racy_load(&search->labels[a_is_core ? a : b]));
    } else {
        add_to_row(search, a, b);
        if (search->each_pair_once)
            add_to_row(search, b, a);
    }
}

/* For a pair that passed the products' filter, padding and diagonal included. */
SHOAL_FN void try_candidate(const search_state *search, int32_t query, int32_t point) {
    if (!is_in_batch(search, query) || point >= search->points.input.count ||
        (search->each_pair_once ? point >= query : search->same_points && point == query) ||
        !pair_matters(search, query, point) ||
        measure_of(search, &search->rule, query, point) > search->bound)
        return;
    use_pair(search, query, point);
    const uint64_t room = search->products.list_room;
    if (search->pass == PASS_COUNT && racy_load(&search->counters->pairs) <= room) {
        const uint64_t place = atomic_add64(&search->counters->pairs, 1);
        const point_pair pair = {query, point};
        if (place < room)
            search->products.listed[place] = pair;
    }
}

SHOAL_FN void replay_pair(const search_state *search, int32_t item) {
    const point_pair pair = search->products.listed[item];
    if (pair_matters(search, pair.query, pair.point))
        use_pair(search, pair.query, pair.point);
}

/* ---- Between the passes ---- */

SHOAL_FN void start_query(const search_state *search, int32_t item) {
    const int32_t query = search->batch.begin + item;
    search->counts[query] = search->first_count;
    if (search->sums)
        search->sums[query] = shared_sum_of(point_weight(search, query));
    if (search->parent)
        search->parent[query] = query;
    if (search->pass == PASS_FILL && search->first_count)
        row_of(search, query)[0] = query;
}

SHOAL_FN bool has_enough(const search_state *search, int32_t i) {
    return search->sums ? value_of_sum(search->sums[i]) >= search->weighing.threshold
                        : search->counts[i] >= search->limit;
}

SHOAL_FN bool is_first_core(const search_state *search, int32_t i) {
    return is_marked(search->core, i) && search->parent[i] == i;
}

SHOAL_FN void label_core(const search_state *search, int32_t i) {
    const bool core = is_marked(search->core, i);
    search->labels[i] =
        (uint32_t)(core ? rank_of(search->first_cores, find_root(search->parent, i)) : NOISE);
}

/* Makes the labels coded labels: see labels.h. */
SHOAL_FN void flag_border(const search_state *search, int32_t i) {
    if (!is_marked(search->core, i))
        search->labels[i] = (uint32_t)flip_border((int32_t)search->labels[i]);
}
