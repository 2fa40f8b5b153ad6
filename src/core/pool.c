#include "core/pool.h"

#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "core/call.h"
#include "core/cpus.h"
#include "core/platform.h"

enum {
    /* More chunks balance uneven work; fewer keep neighbouring items on one thread. */
    CHUNKS_PER_THREAD = 16,
    MAX_GRAINS_PER_CHUNK = 16,
    /* One item can take nanoseconds or a search of all points. So where the call can be cancelled,
     * a thread goes through its chunks in slices, which double up to a grain while they are quick.
     */
    SLICES_PER_GRAIN = 32,
    CACHE_LINE = 64,
    SECOND = 1000000000, /* in nanoseconds */
    QUICK_NANOSECONDS = SECOND / 50,
    /* A call's loops follow each other closely, and waking a thread takes longer than many of them.
     * So a thread spins for some tens of microseconds before it sleeps. */
    SPINS_BEFORE_SLEEP = 2000,
};

typedef struct loop {
    alignas(CACHE_LINE) atomic_int_fast64_t next;
    char rest_of_line[CACHE_LINE - sizeof(atomic_int_fast64_t)]; /* which each claim evicts */
    shoal_loop_body *body;
    const void *job;
    int64_t items, grain, chunk;
    int64_t least_slice; /* 0 if chunks run whole */
    atomic_bool cancelled;
    /* Written under the pool's lock. `helping` is also read without it, to spin on. */
    int wanted; /* helpers */
    atomic_int helping;
    struct loop *later;         /* in the pool's list */
    struct loop *earlier_chore; /* in its context's */
} loop;

/* One for the process, so that many callers at once do not make as many times the threads. It lasts
 * while a context has used it. */
typedef struct thread_pool {
    int users, started, cpus;
    pthread_mutex_t lock;
    pthread_cond_t posted, drained;
    /* Written under the lock. `generation` is also read without it, to spin on. */
    loop *open;
    bool closing;
    atomic_uint generation;
    pthread_t workers[MAX_THREADS];
} thread_pool;

static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER; /* guards the pool's `users` too */
static _Atomic(thread_pool *) shared_pool;

static void spin_once(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* `caller` is NULL on the other threads. */
static void report_at(shoal_context *caller, loop *work, int64_t item) {
    if (caller && !shoal_call_poll(caller, (double)item / (double)work->items))
        work->cancelled = true;
}

typedef struct running_slice {
    shoal_context *caller;
    loop *work;
    int64_t begin;
} running_slice;

/* Set only while a body runs, since a progress callback may make calls on another context. */
static _Thread_local const running_slice *on_this_thread;

bool shoal_poll_within_item(void) {
    const running_slice *running = on_this_thread;
    if (!running)
        return true;
    on_this_thread = NULL;
    report_at(running->caller, running->work, running->begin);
    on_this_thread = running;
    return !running->work->cancelled;
}

static void run_slices(shoal_context *caller, loop *work, int64_t begin, int64_t end,
                       int64_t *slice) {
    for (int64_t began = shoal_rough_nanoseconds(); begin < end && !work->cancelled;) {
        const int64_t next = SHOAL_MIN(begin + *slice, end);
        const running_slice running = {caller, work, begin};
        on_this_thread = &running;
        work->body(work->job, begin, next);
        on_this_thread = NULL;
        const int64_t ended = shoal_rough_nanoseconds();
        *slice = ended - began > QUICK_NANOSECONDS ? work->least_slice
                                                   : SHOAL_MIN(2 * *slice, work->grain);
        if (ended != began || (caller && caller->hooks.reports_eagerly))
            report_at(caller, work, next);
        began = ended;
        begin = next;
    }
}

static void run_chunks(shoal_context *caller, loop *work) {
    for (int64_t slice = work->least_slice; !work->cancelled;) {
        const int64_t begin =
            atomic_fetch_add_explicit(&work->next, work->chunk, memory_order_relaxed);
        if (begin >= work->items)
            return;
        const int64_t end = SHOAL_MIN(begin + work->chunk, work->items);
        if (slice > 0)
            run_slices(caller, work, begin, end, &slice);
        else
            work->body(work->job, begin, end);
    }
}

/* Of the loops that have work left and want help, the one that has least. */
static loop *loop_to_help(const thread_pool *pool) {
    loop *chosen = NULL;
    for (loop *work = pool->open; work; work = work->later)
        if (work->helping < work->wanted && work->next < work->items && !work->cancelled &&
            (!chosen || work->helping < chosen->helping))
            chosen = work;
    return chosen;
}

static void *work_until_closed(void *opaque) {
    thread_pool *pool = opaque;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        loop *work = loop_to_help(pool);
        if (work) {
            work->helping++;
            pthread_mutex_unlock(&pool->lock);
            run_chunks(NULL, work);
            pthread_mutex_lock(&pool->lock);
            if (--work->helping == 0)
                pthread_cond_broadcast(&pool->drained);
            continue;
        }
        const unsigned seen = pool->generation;
        pthread_mutex_unlock(&pool->lock);
        for (int spin = 0; spin < SPINS_BEFORE_SLEEP && pool->generation == seen; spin++)
            spin_once();
        pthread_mutex_lock(&pool->lock);
        while (pool->generation == seen)
            pthread_cond_wait(&pool->posted, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* As many as the open loops want, but only one caller's wish takes them beyond the CPUs. If the
 * system grants fewer, or none, the loops still run on those there are. */
static void start_workers(thread_pool *pool, const loop *newest) {
    int wanted = 0;
    for (const loop *work = pool->open; work; work = work->later)
        wanted += work->wanted;
    wanted = SHOAL_MIN(wanted, SHOAL_MAX(pool->cpus - 1, newest->wanted));
    while (pool->started < wanted &&
           shoal_start_thread(&pool->workers[pool->started], work_until_closed, pool))
        pool->started++;
}

/* A loop, or NULL to close the pool. */
static void post(thread_pool *pool, loop *work) {
    pthread_mutex_lock(&pool->lock);
    if (work) {
        work->later = pool->open;
        pool->open = work;
        start_workers(pool, work);
    }
    pool->closing = work == NULL;
    pool->generation++;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
}

/* Waits only for the threads that joined the loop: one that wakes late finds it gone. */
static void drain(shoal_context *caller, thread_pool *pool, loop *work) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP && work->helping > 0; spin++)
        spin_once();
    pthread_mutex_lock(&pool->lock);
    loop **link = &pool->open;
    while (*link != work)
        link = &(*link)->later;
    *link = work->later;
    for (int64_t reported = shoal_rough_nanoseconds(); work->helping > 0;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += QUICK_NANOSECONDS;
        until.tv_sec += until.tv_nsec / SECOND;
        until.tv_nsec %= SECOND;
        pthread_cond_timedwait(&pool->drained, &pool->lock, &until);
        if (shoal_rough_nanoseconds() - reported >= QUICK_NANOSECONDS) {
            pthread_mutex_unlock(&pool->lock);
            report_at(caller, work, work->items);
            reported = shoal_rough_nanoseconds();
            pthread_mutex_lock(&pool->lock);
        }
    }
    pthread_mutex_unlock(&pool->lock);
}

/* A forked child has the pool's memory, but none of its threads. That memory is never freed, so no
 * later pool has its address. */
static void forget_pool(void) {
    pthread_mutex_init(&sharing, NULL);
    shared_pool = NULL;
}

static void watch_for_forks(void) {
    shoal_call_after_fork(forget_pool);
}

static thread_pool *create_pool(void) {
    thread_pool *pool = calloc(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->cpus = shoal_usable_cpus();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->drained, NULL);
    return pool;
}

static thread_pool *pool_of(shoal_context *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (context->pool && context->pool == shared_pool)
        return context->pool;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_lock(&sharing);
    if (!shared_pool)
        shared_pool = create_pool();
    context->pool = shared_pool;
    if (context->pool)
        context->pool->users++;
    pthread_mutex_unlock(&sharing);
    return context->pool;
}

void shoal_leave_pool(thread_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&sharing);
    const bool is_last = pool == shared_pool && --pool->users == 0;
    if (is_last)
        shared_pool = NULL;
    pthread_mutex_unlock(&sharing);
    if (!is_last)
        return;
    post(pool, NULL);
    for (int k = 0; k < pool->started; k++)
        pthread_join(pool->workers[k], NULL);
    pthread_mutex_destroy(&pool->lock);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->drained);
    free(pool);
}

void shoal_parallel_for(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                        const void *job) {
    if (failed(context) || items <= 0)
        return;
    if (items <= grain && !context->report) {
        body(job, 0, items);
        return;
    }
    const int64_t grains =
        divide_up(SHOAL_MAX(items / grain, 1), (int64_t)context->threads * CHUNKS_PER_THREAD);
    loop work = {.body = body,
                 .job = job,
                 .items = items,
                 .grain = grain,
                 .chunk = grain * SHOAL_MIN(grains, MAX_GRAINS_PER_CHUNK),
                 .wanted = context->threads - 1};
    if (context->report)
        work.least_slice = grain % SLICES_PER_GRAIN == 0 ? grain / SLICES_PER_GRAIN : grain;
    thread_pool *pool = context->threads > 1 && items > grain ? pool_of(context) : NULL;
    if (pool)
        post(pool, &work);
    run_chunks(context, &work);
    if (pool)
        drain(context, pool, &work);
}

void shoal_begin_chore(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                       const void *job) {
    loop *work = context->threads > 1 && pool_of(context)
                     ? shoal_allocate_aligned(CACHE_LINE, sizeof *work)
                     : NULL;
    if (!work)
        return;
    *work = (loop){.body = body,
                   .job = job,
                   .items = items,
                   .grain = grain,
                   .chunk = grain,
                   .wanted = context->threads - 1,
                   .earlier_chore = context->chores};
    context->chores = work;
    post(context->pool, work);
}

void shoal_end_chores(shoal_context *context) {
    for (loop *work; (work = context->chores); shoal_free_aligned(work)) {
        context->chores = work->earlier_chore;
        work->cancelled = true;
        drain(NULL, context->pool, work);
    }
}
