/* Bringing the members of consecutive clusters together, so that these can be described. */
#include "parts/stored/step.h"

typedef struct batch_job {
    const shoal_array *labels, *firsts;
    stored_results *results;
} batch_job;

static void attempt(shoal_context *context, void *opaque) {
    const batch_job *job = opaque;
    const shoal_dtype dtype = job->labels->dtype == SHOAL_INT64 ? SHOAL_INT64 : SHOAL_INT32;
    if (!shoal_check_stored(context, "labels", job->labels, dtype, ANY_LENGTH, 0) ||
        !shoal_check_stored(context, "batches", job->firsts, SHOAL_INT64, ANY_LENGTH, 0) ||
        !shoal_call_on(context, HOST_DEVICE))
        return;
    const int64_t count = job->labels->shape[0], batches = job->firsts->shape[0];
    const column labels = {job->labels->data, (int64_t)shoal_dtype_bytes(dtype), dtype};
    int64_t *sizes = new_int64s(context, job->results, "sizes", batches);
    int32_t *batch_of = shoal_reserve(context, HOST_DEVICE, sizeof *batch_of * (size_t)count);
    int64_t *next = shoal_reserve(context, HOST_DEVICE, sizeof *next * (size_t)batches);
    if (!sizes || !batch_of || !next)
        return;
    memset(sizes, 0, sizeof *sizes * (size_t)batches);
    for (int64_t row = 0; row < count; row++) { /* noise is before the first batch */
        batch_of[row] =
            (int32_t)first_at_least(job->firsts->data, batches, column_integer(&labels, row) + 1) -
            1;
        if (batch_of[row] >= 0)
            sizes[batch_of[row]]++;
    }
    int64_t members = 0;
    for (int64_t batch = 0; batch < batches; members += sizes[batch++])
        next[batch] = members;
    int64_t *rows = new_int64s(context, job->results, "rows", members);
    for (int64_t row = 0; rows && row < count; row++)
        if (batch_of[row] >= 0)
            rows[next[batch_of[row]]++] = row;
}

shoal_status shoal_private_batch(shoal_context *context, const shoal_array *labels,
                                 const shoal_array *firsts, stored_results *results) {
    return shoal_call_run(context, attempt, &(batch_job){labels, firsts, results});
}
