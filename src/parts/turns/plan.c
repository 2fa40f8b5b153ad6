/* Whether to work in parts, and how large they can be. */
#include "core/call.h"
#include "parts/turns/turns.h"

enum {
    LEAST_PART = 256,      /* of smaller ones, most would be halo */
    SPOTS_PER_PART = 2048, /* its size is then within a few percent of its share */
    MOST_SPOTS = 1 << 20,
    MANY_POINTS = 1 << 22, /* fewer are not worth a second GPU, and cost little to copy in vain */
    LEAST_AUTO_PART = 1 << 20, /* if only smaller parts fit a GPU, auto prefers the CPU */
    LEAST_POINT_BYTES = 40,    /* that any method takes */
    FIXED_BYTES = 1 << 15,     /* that a worker takes whatever its part */
    WORKERS_PER_GPU = 2,
    POINTS_PER_RIVAL = 8,
    MOST_POINT_BYTES = 2048,
    /* Points are streamed if their labels and flags take at most a third of the GPU's memory. */
    OUTPUT_BYTES = sizeof(int32_t) + sizeof(bool),
    OUTPUT_SHARE = 3,
    LEAST_STREAMING_BYTES = 1 << 24,
    MOST_CHUNK_ROWS = 1 << 25,
};

/* Shares of the home's memory. Workers that compute there have the rest. Streaming makes a round
 * dear, so it is then larger. */
enum { RIVAL_SHARE = 8, SAMPLE_SHARE = 2 };
#define ROUND_SHARE 0.25
#define STREAMED_ROUND_SHARE 0.55

#define USABLE_SHARE 0.95 /* of a GPU's free memory */
#define UNEVENNESS 1.1    /* a first guess at the largest part over the mean, halo included */
/* Cutting goes on while it makes the largest part this much smaller. */
#define LEAST_GAIN 0.97

static bool is_gpu(shoal_device device) {
    return device.type == SHOAL_DEVICE_CUDA;
}

static int gpus_to_use(const turn_request *job) {
    return job->context->device.type == SHOAL_DEVICE_ALL_CUDA && !on_gpu(job->points)
               ? shoal_gpu_count(NULL)
               : 1;
}

static bool can_be_cut(const turn_request *job) {
    return dimensions_of(job->points) <= SPACE_AXES &&
           (job->points->shape[0] > LEAST_PART || job->context->hooks.forced_parts);
}

static size_t bytes_on(const shoal_context *context, shoal_device device) {
    const size_t left = shoal_scratch_left(context, device.type);
    if (!is_gpu(device))
        return left;
    const size_t unused = (size_t)(USABLE_SHARE * (double)shoal_gpu->free_bytes(device.index));
    return SHOAL_MIN(left, unused);
}

static bool prefers_cpu(const turn_request *job) {
    const shoal_context *context = job->context;
    const size_t in_flight = (size_t)WORKERS_PER_GPU * LEAST_AUTO_PART;
    return context->attempt.may_retry_on_cpu &&
           ((size_t)job->points->shape[0] < in_flight ||
            context->arenas[SHOAL_DEVICE_CUDA].limit < in_flight * LEAST_POINT_BYTES);
}

/* Copying all points to a GPU, only to find that they do not fit, takes a good part of the time. */
bool shoal_must_take_turns(const turn_request *job) {
    const shoal_context *context = job->context;
    const shoal_device device = context->computes_on;
    const size_t count = (size_t)job->points->shape[0];
    if (!can_be_cut(job) || context->hooks.forced_parts)
        return can_be_cut(job);
    if (count < MANY_POINTS || !is_gpu(device) || prefers_cpu(job))
        return false;
    return gpus_to_use(job) > 1 ||
           (!job->call->space.given.mask &&
            count * LEAST_POINT_BYTES > context->arenas[SHOAL_DEVICE_CUDA].limit);
}

/* Nobody says how much of the host's memory is left. */
bool shoal_may_take_turns(const turn_request *job) {
    const attempt_notes *notes = &job->context->attempt;
    return can_be_cut(job) && (notes->met_limit || notes->gpu_is_full) && !prefers_cpu(job);
}

/* Makes the device the home, if the host's points are best streamed through it. */
static void plan_streaming(turn_job *job, const copies *format) {
    turn_plan *plan = &job->plan;
    const test_hooks *hooks = &job->context->hooks;
    const size_t outputs = OUTPUT_BYTES * (size_t)job->points->shape[0];
    const bool pays =
        is_gpu(plan->device) && plan->gpus == 1 && !hooks->forced_parts &&
        plan->device_bytes >= SHOAL_MAX(outputs * OUTPUT_SHARE, LEAST_STREAMING_BYTES);
    if (is_gpu(plan->home) || job->streams_in_vain || !(pays || hooks->forced_chunk_rows))
        return;
    plan->home = plan->device;
    plan->home_bytes = plan->device_bytes -= outputs;
    const size_t rows = plan->home_bytes / TALLY_SHARE / 2 / shoal_bytes_of_copy(format);
    plan->chunk_rows = hooks->forced_chunk_rows ? hooks->forced_chunk_rows
                                                : (int32_t)SHOAL_MIN(rows, MOST_CHUNK_ROWS);
}

void shoal_plan_turns(turn_job *job) {
    const shoal_context *context = job->context;
    turn_plan *plan = &job->plan;
    plan->device = context->computes_on;
    plan->home = on_gpu(job->points) ? plan->device : HOST_DEVICE;
    plan->gpus = gpus_to_use(&(turn_request){job->context, job->call, job->points});
    plan->device_bytes = bytes_on(context, plan->device);
    for (int gpu = 0; plan->gpus > 1 && gpu < plan->gpus; gpu++) {
        const size_t bytes = bytes_on(context, (shoal_device){SHOAL_DEVICE_CUDA, gpu});
        plan->device_bytes = SHOAL_MIN(plan->device_bytes, bytes);
    }
    plan->home_bytes = bytes_on(context, plan->home);

    const copies format = shoal_copy_format(job->call, job->points);
    plan_streaming(job, &format);
    plan->workers = same_device(plan->device, plan->home) ? 1 : WORKERS_PER_GPU * plan->gpus;
    if (context->hooks.forced_workers && !is_gpu(plan->home))
        plan->workers = context->hooks.forced_workers;
    plan->point_bytes = shoal_estimate_part_bytes(job->call, &format) +
                        (plan->chunk_rows ? 0 : shoal_bytes_of_copy(&format));
    const shoal_dbscan_options *options = &job->call->options;
    const size_t rivals = (size_t)job->points->shape[0] / POINTS_PER_RIVAL + LEAST_PART;
    if (options->weights || options->min_samples > 2)
        plan->rival_room =
            (int64_t)SHOAL_MIN(rivals, plan->home_bytes / RIVAL_SHARE / sizeof(rival));
}

static double share_of_round(const turn_plan *plan) {
    return plan->chunk_rows ? STREAMED_ROUND_SHARE : ROUND_SHARE;
}

size_t shoal_round_bytes(const turn_job *job) {
    const size_t owners = job->deal.owners ? sizeof(uint16_t) * (size_t)job->points->shape[0] : 0;
    return (size_t)(share_of_round(&job->plan) * (double)job->plan.home_bytes) - owners;
}

/* What the workers on one device have between them. */
static double share_of_workers(const turn_plan *plan) {
    if (!same_device(plan->device, plan->home))
        return 1;
    return 1 - 1.0 / TALLY_SHARE - share_of_round(plan) -
           (double)plan->rival_room * sizeof(rival) / ((double)plan->home_bytes + 1);
}

static double bytes_of_workers(const turn_plan *plan, int64_t points) {
    return (double)divide_up(plan->workers, plan->gpus) *
           ((double)points * (double)plan->point_bytes + FIXED_BYTES);
}

static int64_t points_that_fit(const turn_plan *plan) {
    const double each = share_of_workers(plan) * (double)plan->device_bytes /
                        (double)divide_up(plan->workers, plan->gpus);
    return (int64_t)fmin(fmax((each - FIXED_BYTES) / (double)plan->point_bytes, 0), INT32_MAX);
}

/* Under a small limit, the host's labels, which are not yet in use, are more room for a sample. */
static spot *room_for_sample(const turn_job *job, int64_t *spots) {
    const size_t left = shoal_scratch_left(job->context, SHOAL_DEVICE_CPU) / SAMPLE_SHARE;
    const size_t in_scratch = left / sizeof(spot) + 1,
                 in_labels = SHOAL_MIN(shoal_packed_bytes(&job->labels) / 2 / sizeof(spot),
                                       left / sizeof(double));
    if (in_labels > in_scratch && !on_gpu(&job->labels)) {
        *spots = SHOAL_MIN(*spots, (int64_t)in_labels);
        return (spot *)((char *)job->labels.data + (uintptr_t)job->labels.data % sizeof(double));
    }
    *spots = SHOAL_MIN(*spots, (int64_t)in_scratch);
    return shoal_reserve(job->context, HOST_DEVICE, sizeof(spot) * (size_t)*spots);
}

/* Each row's owner is kept if that takes less than most of a round's share. Otherwise half of the
 * tallies' share is left for the cuts. */
static size_t tally_bytes(const turn_job *job) {
    const size_t home_bytes = job->plan.home_bytes, tallies = home_bytes / TALLY_SHARE / 2,
                 owners = sizeof *job->deal.owners * (size_t)job->points->shape[0];
    return (double)owners <= ROUND_SHARE * (double)home_bytes * 2 / 3 ? tallies + owners : tallies;
}

static void cut_into(turn_job *job, int32_t parts) {
    shoal_context *context = job->context;
    const int32_t count = job->deal.source.given.count;
    job->parts = parts;
    job->sizes = shoal_reserve(context, HOST_DEVICE, sizeof *job->sizes * (size_t)parts);
    cut *cuts = shoal_reserve(context, HOST_DEVICE, sizeof *cuts * (size_t)parts);
    const scratch_mark mark = shoal_mark_scratch(context);
    int64_t spots = SHOAL_MIN(SHOAL_MIN((int64_t)parts * SPOTS_PER_PART, MOST_SPOTS), count);
    spot *sample = room_for_sample(job, &spots);
    const int32_t stride = (int32_t)divide_up(count, spots);
    shoal_call_move_to(context, source_of(&job->plan));
    shoal_sample_spots(context, &job->whole, &job->deal, stride, sample);
    shoal_call_move_to(context, job->plan.home);
    shoal_cut_map(context, &job->whole.map, sample, divide_up(count, stride), cuts, parts);
    shoal_rewind_scratch(context, mark);
    job->cuts = cuts;
    if (job->plan.chunk_rows)
        shoal_count_chunks(job);
    else
        shoal_count_copies(context, &job->whole, &job->deal, cuts, parts, tally_bytes(job), 0,
                           job->sizes);
    if (failed(context))
        return;
    job->largest = 0;
    for (int32_t part = 0; part < parts; part++)
        job->largest = SHOAL_MAX(job->largest, job->sizes[part]);
}

/* If the largest part stays above the estimate, it is tried all the same. */
bool shoal_cut_to_fit(turn_job *job) {
    shoal_context *context = job->context;
    const scratch_mark mark = shoal_mark_scratch(context);
    const int64_t count = job->points->shape[0],
                  fitting = SHOAL_MAX(points_that_fit(&job->plan), LEAST_PART);
    const int64_t most_parts = SHOAL_MIN(SHOAL_MAX(4 * count / LEAST_PART, 2), MOST_PARTS);
    double parts = fmax(ceil(UNEVENNESS * (double)count / (double)fitting), job->plan.workers);
    for (int32_t before = INT32_MAX;; before = job->largest) {
        parts = context->hooks.forced_parts ? context->hooks.forced_parts
                                            : fmin(parts, (double)most_parts);
        shoal_rewind_scratch(context, mark);
        cut_into(job, (int32_t)parts);
        job->can_cut_finer = !context->hooks.forced_parts && job->parts < most_parts &&
                             job->largest < LEAST_GAIN * before;
        if (failed(context) || job->largest <= fitting || !job->can_cut_finer)
            return !failed(context);
        parts = ceil(parts * fmin(fmax(UNEVENNESS * job->largest / (double)fitting, 1.5), 4));
    }
}

/* That of a plan for the largest part and the rivals as they were found. */
size_t shoal_estimate_need(const turn_job *job) {
    const turn_plan *plan = &job->plan;
    const double rivals = same_device(plan->device, plan->home) ? (double)plan->rival_room : 0;
    const double share = 1 - 1.0 / TALLY_SHARE - share_of_round(plan) - 1.0 / RIVAL_SHARE;
    return (size_t)((bytes_of_workers(plan, job->largest) + rivals * sizeof(rival)) / share);
}

bool shoal_replan_turns(turn_job *job) {
    turn_plan *plan = &job->plan;
    const bool lacked_rivals = job->rivals > plan->rival_room;
    if (!shoal_call_recover(job->context))
        return false;
    plan->rival_room =
        SHOAL_MAX(plan->rival_room, SHOAL_MIN(job->rivals + job->rivals / 4, INT32_MAX));
    if (!lacked_rivals)
        plan->point_bytes += plan->point_bytes / 2;
    /* The other plan leaves a crowd more room. */
    if (plan->chunk_rows && !job->can_cut_finer && !lacked_rivals) {
        shoal_call_move_to(job->context, plan->device);
        job->streams_in_vain = true;
        *plan = (turn_plan){0};
        shoal_plan_turns(job);
        return true;
    }
    const bool has_hope =
        lacked_rivals ? share_of_workers(plan) > 0 && job->rivals < INT32_MAX : job->can_cut_finer;
    return (has_hope && plan->point_bytes <= MOST_POINT_BYTES) ||
           shoal_fail(job->context, SHOAL_ERROR_MEMORY, "the parts do not fit");
}
