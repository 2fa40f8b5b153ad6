#include "hdbscan/rounds/rounds.h"

#include "primitives/bitmap_ranks.h"

static int64_t padded_count(const round_state *rounds) {
    return bitmap_words(rounds->count) * WORD_BITS;
}

static void plan_parts(scratch_plan *plan, void *opaque) {
    round_state *rounds = opaque;
    if (rounds->rows)
        rounds->places = PLAN_ARRAY(plan, int32_t, rounds->count);
    rounds->cores = PLAN_ARRAY(plan, double, rounds->count);
    rounds->weights = PLAN_ARRAY(plan, uint64_t, most_parts(rounds));
    rounds->above = PLAN_ARRAY(plan, int32_t, most_parts(rounds));
}

bool shoal_reserve_parts(shoal_context *context, round_state *rounds) {
    rounds->heaviest = ordered_bits(widest_bound(rounds->metric));
    return shoal_reserve_planned(context, plan_parts, rounds);
}

void shoal_plan_round(scratch_plan *plan, round_state *rounds) {
    rounds->part_of = PLAN_ARRAY(plan, int32_t, padded_count(rounds));
    rounds->targets = PLAN_ARRAY(plan, int32_t, rounds->count);
    rounds->sets = PLAN_ARRAY(plan, int32_t, rounds->count);
    rounds->leads = PLAN_ARRAY(plan, bitmap_word, bitmap_words(rounds->count));
}

static void open_level(shoal_context *context, round_state *rounds, int32_t parts) {
    const int32_t begin = rounds->level_starts[rounds->levels];
    rounds->active = (range){begin, begin + parts};
    rounds->level_starts[++rounds->levels] = rounds->active.end;
    if (failed(context) || parts == 0)
        return;
    context->backend->fill(context, rounds->weights + begin, 0xff,
                           sizeof(uint64_t) * (size_t)parts);
    context->backend->fill(context, rounds->above + begin, 0xff, sizeof(int32_t) * (size_t)parts);
}

void shoal_begin_rounds(shoal_context *context, round_state *rounds) {
    open_level(context, rounds, rounds->count);
    KERNELS(context, round_kernels)->open_point(context, rounds, padded_count(rounds));
}

bool shoal_end_round(shoal_context *context, round_state *rounds) {
    const round_kernels *kernels = KERNELS(context, round_kernels);
    const int32_t active = length_of(rounds->active);
    kernels->open_set(context, rounds, active);
    kernels->join_target(context, rounds, active);
    kernels->leads_set(context, rounds, active, rounds->leads);
    const int32_t parts = shoal_count_marks(context, rounds->leads, active);
    kernels->adopt_part(context, rounds, active);
    open_level(context, rounds, parts);
    kernels->follow_parts(context, rounds, divide_up(rounds->count, POINT_BATCH));
    if (parts > 1)
        return true;
    open_level(context, rounds, rounds->groups ? rounds->group_count : 1);
    kernels->join_group(context, rounds, rounds->count);
    return false;
}
