/* Dealing a chunk's rows out to the parts: a stable counting sort, in which a row may have several
 * keys. */
#include "core/staging.h"
#include "parts/parts.h"
#include "primitives/bitmap_ranks.h"

enum {
    SLICE_SHARE = 4, /* of the scratch that is left, for a slice of the sample */
    LEAST_SLICE = 256,
    LEAST_BLOCK_ROWS = 2048, /* on a CPU. A GPU needs many blocks even of a small chunk. */
    MOST_BLOCKS = 1 << 14,
    MOST_TALLY_BYTES = 1 << 27,
    /* With an odd number of cache lines to a part, a block's tallies do not evict each other. */
    WORDS_IN_A_LINE = 8,
};

deal_state shoal_open_deal(shoal_context *context, const dbscan_call *call,
                           const shoal_array *points) {
    const shoal_space *space = &call->space.given;
    deal_state deal = {.source = {.given = shoal_stage_points(context, points),
                                  .rule.metric = space->metric,
                                  .skips_bad_rows = space->on_nan == SHOAL_NAN_IS_NOISE}};
    space_state *source = &deal.source;
    source->given.weights = shoal_stage_column(context, call->options.weights);
    source->mask = shoal_stage_column(context, space->mask);
    source->times = shoal_stage_column(context, space->time);
    deal.groups = shoal_stage_column(context, space->groups);
    deal.is_plain = !space->mask && !space->time && !space->groups && !call->space.is_periodic &&
                    !uses_unit_vectors(space->metric);
    source->counters = shoal_reserve(context, context->computes_on, sizeof *source->counters);
    context->backend->fill(context, source->counters, 0xff, sizeof *source->counters);
    return deal;
}

/* In slices, so that a limit on a GPU does not thin the sample, which makes the parts uneven. */
void shoal_sample_spots(shoal_context *context, const whole_problem *whole, deal_state *deal,
                        int32_t stride, spot *spots) {
    const scratch_mark mark = shoal_mark_scratch(context);
    const int64_t count = divide_up(deal->source.given.count, stride);
    const size_t room = shoal_scratch_left(context, context->computes_on.type) / SLICE_SHARE;
    const int64_t slice = (int64_t)SHOAL_MAX(room / sizeof *spots, LEAST_SLICE);
    deal->map = whole->map;
    deal->stride = stride;
    for (int64_t first = 0; first < count && !failed(context); first += slice) {
        const int64_t taken = SHOAL_MIN(slice, count - first);
        const shoal_array on_host = shoal_matrix(spots + first, SHOAL_FLOAT64, taken, MAP_AXES),
                          staged = shoal_stage_room(context, &on_host);
        deal->first_spot = (int32_t)first;
        deal->spots = staged.data;
        KERNELS(context, part_kernels)->sample_spot(context, deal, taken);
        shoal_move(context, &staged, &on_host);
        shoal_rewind_scratch(context, mark);
    }
}

typedef struct tally_job {
    deal_state *deal;
    int64_t words;
    bool keeps_owners;
    int32_t *total;
    void *rank_workspace;
} tally_job;

static void plan_tallies(scratch_plan *plan, void *opaque) {
    tally_job *job = opaque;
    job->deal->places = PLAN_ARRAY(plan, bitmap_word, job->words);
    job->deal->sizes = PLAN_ARRAY(plan, int32_t, job->deal->map.parts);
    job->deal->owners =
        job->keeps_owners ? PLAN_ARRAY(plan, uint16_t, job->deal->source.given.count) : NULL;
    job->total = PLAN_ARRAY(plan, int32_t, 1);
    job->rank_workspace = plan_bytes(plan, RANK_WORKSPACE_BYTES);
}

static void size_blocks(const shoal_context *context, deal_state *deal, size_t most_bytes) {
    const int32_t rows = deal->source.given.count,
                  least_rows = LEAST_BLOCK_ROWS / context->backend->lanes;
    const size_t fitting =
        SHOAL_MIN(most_bytes, MOST_TALLY_BYTES) / sizeof *deal->places / (size_t)deal->map.parts;
    const int32_t blocks =
        (int32_t)SHOAL_MIN(fitting, (size_t)SHOAL_MIN(rows / least_rows, (int32_t)MOST_BLOCKS));
    deal->blocks = blocks < WORDS_IN_A_LINE ? SHOAL_MAX(blocks, 1)
                                            : (blocks / WORDS_IN_A_LINE | 1) * WORDS_IN_A_LINE;
    deal->block_rows = (int32_t)divide_up(rows, deal->blocks);
}

static bool check_chunk(shoal_context *context, const space_state *source, int64_t first_row) {
    space_counters found = {0};
    context->backend->fetch(context, &found, source->counters, sizeof found);
    uint64_t *rows[] = {&found.first_bad_row, &found.first_bad_latitude, &found.first_bad_time};
    for (int k = 0; k < COUNT_OF(rows); k++)
        *rows[k] += *rows[k] == NO_BAD_ROW ? 0 : (uint64_t)first_row;
    return shoal_check_rows(context, "points", source->rule.metric, &found);
}

bool shoal_count_copies(shoal_context *context, const whole_problem *whole, deal_state *deal,
                        const cut *cuts, int32_t parts, size_t most_bytes, int64_t first_row,
                        int32_t *sizes) {
    const part_kernels *kernels = KERNELS(context, part_kernels);
    const shoal_array host_cuts =
        shoal_matrix(cuts, SHOAL_INT64, parts, sizeof *cuts / sizeof(int64_t));
    deal->map = whole->map;
    deal->map.cuts = shoal_stage_input(context, &host_cuts).data;
    deal->host_cuts = cuts;
    deal->map.parts = parts;
    deal->map.depth = bit_width((uint64_t)parts - 1);
    deal->listed = (range){0, parts};
    if (parts > MOST_PARTS)
        return shoal_fail(context, SHOAL_ERROR_VALUE, "space cannot be cut into over %d parts",
                          MOST_PARTS);
    const size_t owner_bytes = sizeof *deal->owners * (size_t)deal->source.given.count;
    tally_job job = {.deal = deal, .keeps_owners = owner_bytes < most_bytes};
    size_blocks(context, deal, most_bytes - (job.keeps_owners ? owner_bytes : 0));
    job.words = (int64_t)parts * deal->blocks + 1;
    if (!shoal_reserve_planned(context, plan_tallies, &job))
        return false;
    context->backend->fill(context, deal->places, 0, sizeof *deal->places * (size_t)job.words);
    kernels->count_block(context, deal, deal->blocks);
    shoal_rank_words(context, deal->places, job.words, WORD_IS_SIZE, job.total, job.rank_workspace);
    kernels->size_part(context, deal, parts);
    const shoal_array on_host = shoal_vector(sizes, SHOAL_INT32, parts),
                      found = shoal_packed_like(&on_host, deal->sizes, context->computes_on);
    shoal_move(context, &found, &on_host);
    return check_chunk(context, &deal->source, first_row);
}

void shoal_list_copies(shoal_context *context, const deal_state *deal, const int32_t *sizes,
                       range parts, const copies *held) {
    deal_state listing = *deal;
    listing.listed = parts;
    listing.bounds = shoal_bound_parts(&deal->map, deal->host_cuts, parts);
    listing.first_place = 0;
    for (int32_t part = 0; part < parts.begin; part++)
        listing.first_place += (uint32_t)sizes[part];
    listing.rows = held->columns[COPY_ROWS].data;
    listing.roles = held->columns[COPY_ROLES].data;
    KERNELS(context, part_kernels)->list_block(context, &listing, deal->blocks);
}

static deal_state gathering_into(const deal_state *deal, const copies *held) {
    const shoal_array *columns = held->columns;
    deal_state gathering = *deal;
    gathering.rows = columns[COPY_ROWS].data;
    gathering.packed = (point_store){.values = columns[COPY_POINTS].data,
                                     .is_float64 = columns[COPY_POINTS].dtype == SHOAL_FLOAT64,
                                     .weights = columns[COPY_WEIGHTS].data};
    gathering.packed_groups = columns[COPY_GROUPS].data;
    gathering.packed_times = columns[COPY_TIMES].data;
    return gathering;
}

void shoal_gather_copies(shoal_context *context, const deal_state *deal, const copies *held) {
    const deal_state gathering = gathering_into(deal, held);
    KERNELS(context, part_kernels)->gather_copy(context, &gathering, count_of_copies(held));
}

void shoal_gather_all_copies(shoal_context *context, const deal_state *deal, const copies *held) {
    const deal_state gathering = gathering_into(deal, held);
    KERNELS(context, part_kernels)->gather_block(context, &gathering, deal->blocks);
}
