#include "cpu/pool.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/call.h"

enum {
    /* More chunks balance uneven work; fewer keep neighbouring items on one thread. */
    CHUNKS_PER_THREAD = 16,
    MAX_GRAINS_PER_CHUNK = 16, /* bounds the wait for a cancellation */
    /* A call's loops follow each other closely, and waking a thread takes longer than many of them.
     * So a thread spins for some tens of microseconds before it sleeps. */
    SPINS_BEFORE_SLEEP = 2000,
};

typedef struct loop {
    shoal_loop_body *body;
    const void *job;
    int64_t items, chunk;
    atomic_int_fast64_t next;
} loop;

typedef struct thread_pool {
    pid_t process; /* a forked child has this memory, but none of the threads */
    int threads, started;
    pthread_mutex_t lock;
    pthread_cond_t posted, drained;
    /* Written under the lock. The atomics are also read without it, to spin on. */
    loop *open;
    bool closing;
    atomic_uint generation, helping;
    pthread_t workers[];
} thread_pool;

static void spin_once(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Returns the end of the chunk that it ran, or 0 if there was none left. */
static int64_t run_chunk(loop *work) {
    const int64_t begin = atomic_fetch_add_explicit(&work->next, work->chunk, memory_order_relaxed);
    if (begin >= work->items)
        return 0;
    const int64_t end = SHOAL_MIN(begin + work->chunk, work->items);
    work->body(work->job, begin, end);
    return end;
}

static void *work_until_closed(void *opaque) {
    thread_pool *pool = opaque;
    unsigned seen = 0;
    for (bool closing = false; !closing;) {
        for (int spin = 0; spin < SPINS_BEFORE_SLEEP && pool->generation == seen; spin++)
            spin_once();
        pthread_mutex_lock(&pool->lock);
        while (pool->generation == seen)
            pthread_cond_wait(&pool->posted, &pool->lock);
        seen = pool->generation;
        closing = pool->closing;
        loop *work = pool->open;
        pool->helping += work != NULL;
        pthread_mutex_unlock(&pool->lock);
        if (!work)
            continue;
        while (run_chunk(work)) {
        }
        pthread_mutex_lock(&pool->lock);
        if (--pool->helping == 0)
            pthread_cond_signal(&pool->drained);
        pthread_mutex_unlock(&pool->lock);
    }
    return NULL;
}

static void post(thread_pool *pool, loop *work) {
    pthread_mutex_lock(&pool->lock);
    pool->open = work;
    pool->closing = work == NULL;
    pool->generation++;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
}

/* Waits only for the threads that joined the loop: one that wakes late finds it closed. */
static void drain(thread_pool *pool) {
    for (int spin = 0; spin < SPINS_BEFORE_SLEEP && pool->helping > 0; spin++)
        spin_once();
    pthread_mutex_lock(&pool->lock);
    pool->open = NULL;
    while (pool->helping > 0)
        pthread_cond_wait(&pool->drained, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

/* If the system grants fewer threads, or none, the loops still run on those there are. */
static thread_pool *create_pool(int threads) {
    thread_pool *pool = calloc(1, sizeof *pool + sizeof(pthread_t) * (size_t)threads);
    if (!pool)
        return NULL;
    pool->process = getpid();
    pool->threads = threads;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->drained, NULL);
    sigset_t all, before; /* workers inherit the mask, and so leave signals to the program */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (pool->started < threads - 1 &&
           pthread_create(&pool->workers[pool->started], NULL, work_until_closed, pool) == 0)
        pool->started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pool;
}

void shoal_pool_destroy(thread_pool *pool) {
    if (pool && pool->process == getpid()) {
        post(pool, NULL);
        for (int k = 0; k < pool->started; k++)
            pthread_join(pool->workers[k], NULL);
        pthread_mutex_destroy(&pool->lock);
        pthread_cond_destroy(&pool->posted);
        pthread_cond_destroy(&pool->drained);
    }
    free(pool);
}

static thread_pool *pool_of(shoal_context *context) {
    thread_pool *pool = context->pool;
    if (!pool || pool->threads != context->threads || pool->process != getpid()) {
        shoal_pool_destroy(pool);
        context->pool = create_pool(context->threads);
    }
    return context->pool;
}

void shoal_parallel_for(shoal_context *context, int64_t items, int64_t grain, shoal_loop_body *body,
                        const void *job) {
    if (failed(context) || items <= 0)
        return;
    if (items <= grain) {
        body(job, 0, items);
        return;
    }
    const int64_t grains = divide_up(items / grain, (int64_t)context->threads * CHUNKS_PER_THREAD);
    loop work = {body, job, items, grain * SHOAL_MIN(grains, MAX_GRAINS_PER_CHUNK), 0};
    thread_pool *pool = context->threads > 1 ? pool_of(context) : NULL;
    if (pool)
        post(pool, &work);
    for (int64_t end = run_chunk(&work); end; end = run_chunk(&work))
        if (!shoal_call_poll(context, (double)end / (double)items))
            work.next = items;
    if (pool)
        drain(pool);
}
