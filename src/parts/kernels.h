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
    double zero = 0; /* unless a value is not finite */
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++) {
        p->at[axis] = axis < given->dimensions ? input_value(given, row, axis) : 0;
        zero += p->at[axis] * 0;
    }
    p->at[GROUP_AXIS] = 0;
    if (deal->is_plain && zero == 0)
        return true;
    if (!survey_row(&deal->source, row))
        return false;
    SHOAL_UNROLL
    for (int axis = 0; axis < SPACE_AXES; axis++)
        p->at[axis] = wrap_into(deal->map.periods[axis], p->at[axis]);
    if (uses_unit_vectors(deal->source.rule.metric))
        locate_direction(deal, row, p);
    if (deal->groups.data)
        p->at[GROUP_AXIS] = (double)column_integer(&deal->groups, row);
    return true;
}

/* One row of each stride, at random, since the rows' order may have that period too. */
SHOAL_FN void sample_spot(const deal_state *deal, int32_t place) {
    const int32_t k = deal->first_spot + place, first = k * deal->stride,
                  choices = SHOAL_MIN(deal->stride, deal->source.given.count - first);
    spot p;
    if (!locate(deal, first + (int32_t)(mix_bits((uint64_t)k) % (uint64_t)choices), &p))
        p.at[0] = NAN;
    deal->spots[place] = p;
}

/* The lanes that have a copy for one part take their turn together, which keeps the rows' order. */
SHOAL_FN void deal_row(const deal_state *deal, int32_t block, int32_t row, uint32_t owner,
                       bool lists) {
    const range listed = deal->listed;
    const bool is_shared = owner % 2;
    point_copy copy = {owner == NO_OWNER ? NO_PART : (int32_t)(owner / 2), INTERIOR};
    spot p;
    if (is_shared) {
        locate(deal, row, &p);
        copy = next_copy(&deal->map, &p, listed.begin, listed.end);
    }
    for (int32_t part; (part = (int32_t)least_of_lanes((uint32_t)copy.part)) != NO_PART;) {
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
            const uint32_t place =
                before - deal->first_place + (uint32_t)count_bits(takers & low_bits(own_lane()));
            deal->rows[place] = row;
            deal->roles[place] = (uint8_t)copy.role;
        }
        copy.part = NO_PART;
        if (is_shared)
            copy = next_copy(&deal->map, &p, part + 1, listed.end);
    }
}

/* A GPU's lane takes one row at a time, and a CPU a word of them. */
enum { EACH_LANE = WORD_BITS / LANES };

/* The rows go down the cuts level by level, since each of a row's steps waits for its last. */
SHOAL_FN void find_owners(const deal_state *deal, int32_t first, int count, bool lists,
                          uint16_t owners[EACH_LANE]) {
    spot spots[EACH_LANE];
    descent ways[EACH_LANE];
    int offsets[EACH_LANE], found = 0;
    for (int k = 0; k < count; k++) {
        const descent from_top = {0, (uint32_t)deal->map.parts, false};
        owners[k] = NO_OWNER;
        ways[found] = from_top;
        offsets[found] = k;
        found += locate(deal, first + k, &spots[found]) &&
                 (!lists || is_near_region(&deal->map, &deal->bounds, &spots[found]));
    }
    for (int step = 0; step < deal->map.depth; step++)
        for (int k = 0; k < found; k++)
            ways[k] = descend(&deal->map, ways[k], &spots[k]);
    for (int k = 0; k < found; k++)
        owners[offsets[k]] = (uint16_t)owner_after(&deal->map, ways[k], &spots[k]);
}

SHOAL_FN void deal_rows(const deal_state *deal, int32_t block, bool lists) {
    const int64_t begin = (int64_t)block * deal->block_rows,
                  end = SHOAL_MIN(begin + deal->block_rows, deal->source.given.count);
    const uint32_t lowest = 2 * (uint32_t)deal->listed.begin,
                   span = 2 * (uint32_t)deal->listed.end - lowest;
    for (int64_t first = begin + own_lane(); first - own_lane() < end; first += WORD_BITS) {
        const int count = (int)SHOAL_MIN(end - first, EACH_LANE);
        uint16_t unkept[EACH_LANE], *owners = deal->owners ? deal->owners + first : unkept;
        if (!lists || !deal->owners)
            find_owners(deal, (int32_t)first, count, lists, owners);
        uint32_t wanted = 0;
        for (int k = 0; k < count; k++)
            wanted |= (uint32_t)((owners[k] - lowest < span) | owners[k] % 2) << k;
        if (LANES > 1)
            deal_row(deal, block, (int32_t)first, wanted ? owners[0] : NO_OWNER, lists);
        for (; LANES == 1 && wanted; wanted &= wanted - 1)
            deal_row(deal, block, (int32_t)first + lowest_bit(wanted), owners[lowest_bit(wanted)],
                     lists);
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

SHOAL_FN void gather_block(const deal_state *deal, int32_t block) {
    for (int32_t part = 0; part < deal->map.parts; part++) {
        const range places = copies_of_block(deal, block, part);
        for (int64_t i = (int64_t)places.begin + own_lane(); i < places.end; i += LANES)
            gather_copy(deal, (int32_t)i);
    }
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
