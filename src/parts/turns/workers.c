/* The threads and contexts that take the parts: see turns.h. */
#include <stdlib.h>

#include "core/call.h"
#include "core/platform.h"
#include "parts/turns/turns.h"

typedef struct worker {
    turn_job *job;
    shoal_context *context;
    shoal_device device;
    copies part;
    bool is_caller, has_thread;
    pthread_t thread;
} worker;

struct work_crew {
    turn_job *job;
    pthread_mutex_t lock; /* of the caller's allocator */
    int count;
    worker workers[];
};

static void *allocate_in_turn(void *user, shoal_device device, size_t bytes, void *stream) {
    work_crew *crew = user;
    pthread_mutex_lock(&crew->lock);
    void *memory = hooks_allocate(&crew->job->context->allocator, device, bytes, stream);
    pthread_mutex_unlock(&crew->lock);
    return memory;
}

static void release_in_turn(void *user, shoal_device device, void *memory, size_t bytes,
                            void *stream) {
    work_crew *crew = user;
    pthread_mutex_lock(&crew->lock);
    hooks_release(&crew->job->context->allocator, device, memory, bytes, stream);
    pthread_mutex_unlock(&crew->lock);
}

static bool pass_on_progress(void *user, const char *phase, double fraction) {
    (void)phase;
    const worker *own = user;
    turn_job *job = own->job;
    const range round = job->round;
    const double done = (job->parts_done + fraction) / (round.end - round.begin);
    if (own->is_caller && !shoal_call_poll(job->context, fmin(done, 1)))
        job->has_stopped = true;
    return !job->has_stopped;
}

static void equip(work_crew *crew, worker *own, int number) {
    turn_job *job = crew->job;
    const turn_plan *plan = &job->plan;
    const shoal_context *caller = job->context;
    shoal_context *context = own->context;
    own->job = job;
    own->is_caller = number == 0;
    own->device = plan->device;
    own->device.index = plan->gpus > 1 ? number % plan->gpus : plan->device.index;
    context->device = own->device;
    context->threads = caller->threads;
    context->hooks = caller->hooks;
    context->stream = own->device.type == SHOAL_DEVICE_CUDA && !same_device(own->device, plan->home)
                          ? shoal_gpu->thread_stream
                          : caller->stream;
    context->allocator = (allocator_hooks){
        .allocate_on = allocate_in_turn, .release_on = release_in_turn, .user = crew};
    context->report = caller->report ? pass_on_progress : NULL;
    context->report_user = own;
    for (shoal_device_type where = SHOAL_DEVICE_CPU; where <= SHOAL_DEVICE_CUDA; where++) {
        size_t left = shoal_scratch_left(caller, where);
        if (plan->chunk_rows && where == plan->home.type && left != SIZE_MAX)
            left -= SHOAL_MIN(left, plan->home_bytes / TALLY_SHARE);
        const int64_t sharers =
            divide_up(plan->workers, where == SHOAL_DEVICE_CUDA ? plan->gpus : 1);
        context->arenas[where].limit = left == SIZE_MAX ? left : left / (size_t)sharers;
    }
}

work_crew *shoal_hire_workers(turn_job *job) {
    work_crew *crew = calloc(1, sizeof *crew + sizeof(worker) * (size_t)job->plan.workers);
    if (crew) {
        crew->job = job;
        pthread_mutex_init(&crew->lock, NULL);
    }
    for (; crew && crew->count < job->plan.workers; crew->count++) {
        worker *own = &crew->workers[crew->count];
        own->context = shoal_context_create();
        if (!own->context)
            break;
        equip(crew, own, crew->count);
    }
    if (!crew || crew->count == 0)
        shoal_fail(job->context, SHOAL_ERROR_MEMORY, "could not allocate a context for the parts");
    return crew;
}

void shoal_dismiss_workers(work_crew *crew) {
    if (!crew)
        return;
    for (int k = 0; k < crew->count; k++)
        shoal_context_destroy(crew->workers[k].context);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

/* The room is the largest part's, so that its pages are had once. */
static void attempt_part(shoal_context *context, void *opaque) {
    const worker *own = opaque;
    turn_job *job = own->job;
    if (!shoal_call_choose_device(context, 0))
        return;
    shoal_call_move_to(context, job->plan.home);
    copies held = own->part;
    if (!job->plan.chunk_rows) {
        shoal_reserve_copies(context, &held, COPY_POINTS, COPY_COLUMNS, job->largest);
        held = shoal_some_copies(&held, 0, count_of_copies(&own->part));
        shoal_gather_copies(context, &job->deal, &held);
    }
    shoal_call_move_to(context, own->device);
    const part_state part = shoal_cluster_part(context, &job->whole, &held);
    if (!failed(context))
        shoal_graft_part(context, job, part, &held);
}

static void *take_parts(void *opaque) {
    worker *own = opaque;
    turn_job *job = own->job;
    int32_t passed = job->round.begin, first = 0;
    for (; !job->has_stopped; job->parts_done++) {
        const int32_t part = job->next_part++;
        if (part >= job->round.end)
            break;
        while (passed < part)
            first += job->sizes[passed++];
        own->part = shoal_some_copies(&job->listed, first, job->sizes[part]);
        if (job->sizes[part] > 0 && shoal_call_run(own->context, attempt_part, own) != SHOAL_OK)
            job->has_stopped = true;
    }
    return NULL;
}

/* If the system grants no thread, the caller takes that one's parts too. */
void shoal_work_through_round(work_crew *crew) {
    turn_job *job = crew->job;
    job->next_part = job->round.begin;
    job->parts_done = 0;
    job->has_stopped = false;
    for (worker *own = crew->workers + 1; own < crew->workers + crew->count; own++)
        own->has_thread = shoal_start_thread(&own->thread, take_parts, own);
    take_parts(&crew->workers[0]);
    for (worker *own = crew->workers; own < crew->workers + crew->count; own++) {
        if (own->has_thread)
            pthread_join(own->thread, NULL);
        const shoal_context *context = own->context;
        if (failed(context) && context->status != SHOAL_ERROR_CANCELLED)
            shoal_fail(job->context, context->status, "%s", context->message);
    }
}
