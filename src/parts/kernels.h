/* The kernels of state.h. */
#pragma once

#include "parts/state.h"
#include "space/place.h"

/* ---- Dealing ---- */

/* A zero vector neighbours nothing, so it may as well lie anywhere. */
SHOAL_RARE_FN void locate_direction(const deal_state *deal, int32_t row, spot *p) {
    const input_points *given = &deal->source.given;
    const shoal_metric metric = deal->source.rule.metric;
    if (is_spherical(metric)) {
        place_on_sphere(metric, input_value(given, row, latitude_axis(metric)),
                        input_value(given, row, 1 - latitude_axis(metric)), p->at);
        return;
    }
    double scale = 1;
    const double length = length_of_row(given, row, &scale);
    for (int32_t axis = 0; axis < given->dimensions; axis++)
        p->at[axis] = length > 0
                          ? input_value(given, row, axis) * scale / length
                          : (double)(mix_bits((uint64_t)row * MAP_AXES + axis) >> 11) * 0x1p-53;
}

/* Returns false for a row that is left out, or bad. */
SHOAL_FN bool locate(const deal_state *deal, int32_t row, spot *p) {
    const input_points *given = &deal->source.given;
    if (!survey_row(&deal->source, row))
        return false;
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        p->at[axis] = axis < given->dimensions
                          ? wrap_into(deal->map.periods[axis], input_value(given, row, axis))
                          : 0;
    if (uses_unit_vectors(deal->source.rule.metric))
        locate_direction(deal, row, p);
    p->at[GROUP_AXIS] = deal->groups.data ? (double)column_integer(&deal->groups, row) : 0;
    return true;
}

/* One row of each stride, at random, since the rows' order may have that period too. */
SHOAL_FN void sample_spot(const deal_state *deal, int32_t k) {
    const int32_t first = k * deal->stride,
                  choices = SHOAL_MIN(deal->stride, deal->source.given.count - first);
    spot p = {{NAN}};
    locate(deal, first + (int32_t)(mix_bits((uint64_t)k) % (uint64_t)choices), &p);
    deal->spots[k] = p;
}

/* The lanes that have a copy for one part take their turn together, which keeps the rows' order. */
SHOAL_FN void deal_rows(const deal_state *deal, int32_t block, bool lists) {
    const int64_t begin = (int64_t)block * deal->block_rows,
                  end = SHOAL_MIN(begin + deal->block_rows, deal->source.given.count);
    for (int64_t first = begin; first < end; first += LANES) {
        const int64_t row = first + own_lane();
        spot p;
        point_copy copy = {NO_PART, INTERIOR};
        if (row < end && locate(deal, (int32_t)row, &p))
            copy = owned_copy(&deal->map, &p);
        const bool is_shared = copy.role == SHARED;
        if (is_shared)
            copy = next_copy(&deal->map, &p, deal->listed.begin, deal->listed.end);
        else if (copy.part < deal->listed.begin)
            copy.part = NO_PART;
        for (int32_t part;
             (part = (int32_t)least_of_lanes((uint32_t)copy.part)) < deal->listed.end;) {
            const uint32_t takers = lanes_where(copy.part == part);
            bitmap_word *word = &deal->places[(int64_t)part * deal->blocks + block];
            uint32_t *tally = lists ? (uint32_t *)&word->rank : &word->bits;
            const uint32_t before = *tally;
            gather_lanes();
            if (own_lane() == 0)
                *tally = before + (uint32_t)count_bits(takers);
            gather_lanes();
            if (copy.part != part)
                continue;
            if (lists) {
                const uint32_t place = before - deal->first_place +
                                       (uint32_t)count_bits(takers & low_bits(own_lane()));
                deal->rows[place] = (int32_t)row;
                deal->roles[place] = (uint8_t)copy.role;
            }
            copy.part = NO_PART;
            if (is_shared)
                copy = next_copy(&deal->map, &p, part + 1, deal->listed.end);
        }
    }
}

SHOAL_FN void count_block(const deal_state *deal, int32_t block) {
    FOR_LAYOUT_OF(deal->source.given, deal_rows(deal, block, false));
}

SHOAL_FN void list_block(const deal_state *deal, int32_t block) {
    FOR_LAYOUT_OF(deal->source.given, deal_rows(deal, block, true));
}

SHOAL_FN void size_part(const deal_state *deal, int32_t part) {
    const bitmap_word *first = &deal->places[(int64_t)part * deal->blocks];
    deal->sizes[part] = (int32_t)((uint32_t)first[deal->blocks].rank - (uint32_t)first->rank);
}

SHOAL_FN void gather_point(const deal_state *deal, int32_t i, int32_t row) {
    const input_points *given = &deal->source.given;
    for (int32_t axis = 0; axis < given->dimensions; axis++)
        store_value(&deal->packed, (int64_t)i * given->dimensions + axis,
                    input_value(given, row, axis));
}

SHOAL_FN void gather_copy(const deal_state *deal, int32_t i) {
    const space_state *source = &deal->source;
    const int32_t row = deal->rows[i];
    FOR_LAYOUT_OF(source->given, gather_point(deal, i, row));
    if (deal->packed.weights)
        deal->packed.weights[i] = column_real(&source->given.weights, row);
    if (deal->packed_groups)
        deal->packed_groups[i] = column_integer(&deal->groups, row);
    if (deal->packed_times)
        put_key(deal->packed_times, source->times.dtype, i, column_key(&source->times, row));
}

/* ---- One part ---- */

SHOAL_FN bool is_far_ghost(const part_state *part, int32_t i) {
    return part->roles[i] == FAR_GHOST;
}

SHOAL_FN void describe_cluster(const part_state *part, int32_t i) {
    const int32_t label = part->coded_labels[i];
    if (label < 0)
        return;
    if ((uint32_t)i < racy_load(&part->first_cores[label]))
        atomic_min(&part->first_cores[label], (uint32_t)i);
    if (part->roles[i] != INTERIOR)
        racy_store(&part->is_open[label], 1);
}

/* Rows past the last are a periodic box's own ghosts. */
SHOAL_FN void keep_rival(const part_state *part, int32_t k) {
    const rival pair = part->all_rivals.pairs[k];
    if (pair.row < part->count && is_owned(part->roles[pair.row]) && part->is_open[pair.label])
        add_rival(&part->rivals, pair.row, pair.label);
}

PART_KERNEL_LIST(SHOAL_TYPED_LAUNCHER)
