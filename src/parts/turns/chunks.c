/* Streaming the host's points through their labels' home: see turns.h. */
#include "parts/turns/turns.h"

typedef struct chunk {
    int32_t first;
    deal_state deal;
    int32_t *sizes, *cursors; /* on the host, for each part */
} chunk;

static const shoal_array *rows_or_none(const shoal_array *whole, shoal_array *rows, range wanted) {
    if (!whole)
        return NULL;
    *rows = shoal_rows_of(whole, wanted.begin, wanted.end - wanted.begin);
    return rows;
}

static deal_state open_chunk(const turn_job *job, range rows) {
    dbscan_call call = *job->call;
    shoal_space *space = &call.space.given;
    const shoal_array *points = job->points;
    const shoal_array **arrays[] = {&points, &call.options.weights, &space->groups, &space->mask,
                                    &space->time};
    shoal_array views[COUNT_OF(arrays)];
    for (int k = 0; k < COUNT_OF(arrays); k++)
        *arrays[k] = rows_or_none(*arrays[k], &views[k], rows);
    return shoal_open_deal(job->context, &call, points);
}

static void stream(turn_job *job, void (*visit)(turn_job *, chunk *)) {
    shoal_context *context = job->context;
    const scratch_mark outer = shoal_mark_scratch(context);
    const int64_t count = job->points->shape[0];
    const size_t each = (size_t)job->parts;
    chunk next = {.sizes = shoal_reserve(context, HOST_DEVICE, 2 * sizeof(int32_t) * each)};
    if (!next.sizes)
        return;
    next.cursors = memset(next.sizes + each, 0, sizeof(int32_t) * each);
    const scratch_mark mark = shoal_mark_scratch(context);
    for (int64_t first = 0; first < count && !failed(context); first += job->plan.chunk_rows) {
        next.first = (int32_t)first;
        next.deal = open_chunk(
            job, (range){next.first, (int32_t)SHOAL_MIN(first + job->plan.chunk_rows, count)});
        if (shoal_count_copies(context, &job->whole, &next.deal, job->cuts, job->parts,
                               job->plan.home_bytes / TALLY_SHARE / 4, first, next.sizes))
            visit(job, &next);
        shoal_rewind_scratch(context, mark);
    }
    shoal_rewind_scratch(context, outer);
}

static void add_sizes(turn_job *job, chunk *own) {
    for (int32_t part = 0; part < job->parts; part++)
        job->sizes[part] = own->cursors[part] += own->sizes[part];
}

static void plant(turn_job *job, chunk *own) {
    forest_state forest = job->forest;
    forest.source = own->deal.source;
    forest.first_row = own->first;
    KERNELS(job->context, forest_kernels)
        ->plant_row(job->context, &forest, forest.source.given.count);
}

static void gather(turn_job *job, chunk *own) {
    shoal_context *context = job->context;
    for (int32_t part = job->round.begin, first = 0; part < job->round.end;
         first += job->sizes[part++]) {
        const int32_t count = own->sizes[part];
        if (count == 0)
            continue;
        const copies room = shoal_some_copies(&job->listed, first + own->cursors[part], count);
        own->cursors[part] += count;
        shoal_list_copies(context, &own->deal, own->sizes, (range){part, part + 1}, &room);
        shoal_gather_copies(context, &own->deal, &room);
        const forest_state shift = {.first_row = own->first,
                                    .chunk_rows = room.columns[COPY_ROWS].data};
        KERNELS(context, forest_kernels)->shift_row(context, &shift, count);
    }
}

void shoal_count_chunks(turn_job *job) {
    stream(job, add_sizes);
}

void shoal_plant_chunks(turn_job *job) {
    stream(job, plant);
}

void shoal_gather_chunks(turn_job *job) {
    stream(job, gather);
}
