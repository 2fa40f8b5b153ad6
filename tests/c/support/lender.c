#include "support/lender.h"

static void *lend(void *user, shoal_device where, size_t bytes) {
    lender *from = user;
    if (++from->requests == from->failing_request) {
        from->refused_on = where.type;
        return NULL;
    }
    int slot = 0;
    while (from->loans[slot])
        slot++;
    shoal_array like = shoal_vector(NULL, SHOAL_UINT8, (int64_t)bytes);
    like.device = where;
    CHECK(shoal_buffer_create(from->source, &like, &from->loans[slot]) == SHOAL_OK);
    from->bytes_out += bytes;
    from->out[where.type] += bytes;
    if (from->out[where.type] > from->most_out[where.type])
        from->most_out[where.type] = from->out[where.type];
    void *memory = shoal_buffer_array(from->loans[slot])->data;
    return where.type == SHOAL_DEVICE_CPU ? memset(memory, POISON, bytes) : memory;
}

static void take_back(void *user, shoal_device where, void *memory, size_t bytes) {
    lender *from = user;
    int slot = 0;
    while (!from->loans[slot] || shoal_buffer_array(from->loans[slot])->data != memory)
        slot++;
    const shoal_array *loan = shoal_buffer_array(from->loans[slot]);
    CHECK(loan->device.type == where.type && (size_t)loan->shape[0] == bytes);
    shoal_buffer_destroy(from->loans[slot]);
    from->loans[slot] = NULL;
    from->bytes_out -= bytes;
    from->out[where.type] -= bytes;
}

void start_lending(lender *from) {
    *from = (lender){.source = shoal_context_create()};
    CHECK_OK(shoal_context_set_allocator(context, &(shoal_allocator){lend, take_back, from}));
}

void stop_lending(lender *from) {
    CHECK_OK(shoal_context_set_allocator(context, NULL));
    CHECK(from->bytes_out == 0);
    shoal_context_destroy(from->source);
}
