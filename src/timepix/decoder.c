/* The public calls of the Timepix3 decoder, which check their arguments. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/array.h"
#include "core/call.h"
#include "core/sized.h"
#include "timepix/chunks.h"

enum { HIT_COLUMNS = 5, TRIGGER_COLUMNS = 5 };

static shoal_tpx3_decoder *new_decoder(shoal_context *context, const shoal_tpx3_options *options) {
    shoal_tpx3_options given = {0};
    if (options && !shoal_read_sized(context, "options", &given, sizeof given, options,
                                     SIZE_THROUGH(shoal_tpx3_options, places)))
        return NULL;
    shoal_tpx3_decoder *made = calloc(1, sizeof *made);
    if (!made) {
        shoal_fail(context, SHOAL_ERROR_MEMORY, "could not allocate %zu bytes", sizeof *made);
        return NULL;
    }
    for (int input = 0; input < TRIGGER_INPUTS; input++)
        made->latest_trigger[input][false] = made->latest_trigger[input][true] = -INFINITY;
    if (shoal_tpx3_map_chips(context, &given, made->maps))
        return made;
    free(made);
    return NULL;
}

shoal_status shoal_tpx3_decoder_create(shoal_context *context, const shoal_tpx3_options *options,
                                       shoal_tpx3_decoder **decoder) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (decoder)
        *decoder = new_decoder(context, options);
    else
        shoal_fail(context, SHOAL_ERROR_VALUE, "decoder is NULL; it must receive the new decoder");
    return shoal_call_end(context);
}

void shoal_tpx3_decoder_destroy(shoal_tpx3_decoder *decoder) {
    free(decoder);
}

int64_t shoal_tpx3_room(const shoal_tpx3_decoder *decoder, size_t n_bytes) {
    const size_t held = decoder ? decoder->held_bytes : 0;
    return (int64_t)(n_bytes / WORD_BYTES + (n_bytes % WORD_BYTES + held) / WORD_BYTES);
}

/* The outputs that have been checked so far. */
typedef struct output_list {
    shoal_context *context;
    int64_t room;
    named_array arrays[HIT_COLUMNS + TRIGGER_COLUMNS + 1]; /* and last the input */
    int count;
} output_list;

/* The data of one more output, or NULL if the call has failed. */
static void *checked(output_list *list, const char *name, const shoal_array *array,
                     shoal_dtype dtype) {
    shoal_context *context = list->context;
    if (failed(context) || !shoal_check_room(context, name, array, dtype))
        return NULL;
    if (array->device.type != SHOAL_DEVICE_CPU || !shoal_is_packed(array) ||
        !shoal_is_aligned(array))
        shoal_fail(context, SHOAL_ERROR_VALUE, "%s must be packed, aligned and on the host", name);
    else if (array->shape[0] < list->room)
        shoal_fail(context, SHOAL_ERROR_VALUE,
                   "%s has %" PRId64 " rows; it needs the %" PRId64 " of shoal_tpx3_room", name,
                   array->shape[0], list->room);
    list->arrays[list->count++] = (named_array){name, array};
    return array->data;
}

static void check_hits(output_list *list, const shoal_tpx3_hits *given, hit_columns *out) {
    shoal_tpx3_hits hits = {0};
    shoal_read_sized(list->context, "hits", &hits, sizeof hits, given,
                     SIZE_THROUGH(shoal_tpx3_hits, time));
    out->chip = checked(list, "hits->chip", hits.chip, SHOAL_UINT8);
    out->x = checked(list, "hits->x", hits.x, SHOAL_INT32);
    out->y = checked(list, "hits->y", hits.y, SHOAL_INT32);
    out->tot = checked(list, "hits->tot", hits.tot, SHOAL_UINT16);
    out->time = checked(list, "hits->time", hits.time, SHOAL_FLOAT64);
}

static void check_triggers(output_list *list, const shoal_tpx3_triggers *given,
                           trigger_columns *out) {
    shoal_tpx3_triggers triggers = {0};
    shoal_read_sized(list->context, "triggers", &triggers, sizeof triggers, given,
                     SIZE_THROUGH(shoal_tpx3_triggers, time));
    out->chip = checked(list, "triggers->chip", triggers.chip, SHOAL_UINT8);
    out->input = checked(list, "triggers->input", triggers.input, SHOAL_UINT8);
    out->rising = checked(list, "triggers->rising", triggers.rising, SHOAL_BOOL);
    out->repeated = checked(list, "triggers->repeated", triggers.repeated, SHOAL_BOOL);
    out->time = checked(list, "triggers->time", triggers.time, SHOAL_FLOAT64);
}

static bool check_arrays(decoding *call, const void *bytes, size_t n_bytes,
                         const shoal_tpx3_hits *hits, const shoal_tpx3_triggers *triggers) {
    shoal_context *context = call->context;
    const shoal_array input = shoal_vector(bytes, SHOAL_UINT8, (int64_t)n_bytes);
    if (!shoal_check_input(context, "bytes", &input))
        return false;
    output_list list = {.context = context, .room = shoal_tpx3_room(call->decoder, n_bytes)};
    check_hits(&list, hits, &call->hits);
    if (triggers)
        check_triggers(&list, triggers, &call->triggers);
    list.arrays[list.count] = (named_array){"bytes", &input};
    return !failed(context) &&
           shoal_check_all_apart(context, list.arrays, list.count + 1, list.count);
}

static void decode(decoding *call, const void *bytes, size_t n_bytes, bool is_last) {
    shoal_tpx3_decoder *decoder = call->decoder;
    shoal_tpx3_decode_chunks(call, n_bytes > 0 ? bytes : "", n_bytes, is_last);
    if (is_last && decoder->position > 0 && !decoder->has_met_chunk)
        shoal_fail(call->context, SHOAL_ERROR_VALUE,
                   "this is not raw Timepix3 data: it has no chunk that begins with TPX3");
    decoder->has_ended = is_last || failed(call->context);
}

shoal_status shoal_tpx3_decode(shoal_context *context, shoal_tpx3_decoder *decoder,
                               const void *bytes, size_t n_bytes, bool is_last,
                               const shoal_tpx3_hits *hits, const shoal_tpx3_triggers *triggers,
                               shoal_tpx3_info *info) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    decoding call = {.context = context, .decoder = decoder};
    if (!decoder || !info)
        shoal_fail(context, SHOAL_ERROR_VALUE, "%s is NULL", decoder ? "info" : "decoder");
    else if (decoder->has_ended)
        shoal_fail(context, SHOAL_ERROR_VALUE, "the decoder's stream has ended; create another");
    else if (shoal_check_sized(context, "info", info, SIZE_THROUGH(shoal_tpx3_info, n_damaged)) &&
             check_arrays(&call, bytes, n_bytes, hits, triggers))
        decode(&call, bytes, n_bytes, is_last);
    const shoal_tpx3_info found = {.n_hits = call.n_hits,
                                   .n_triggers = call.n_triggers,
                                   .n_damaged = decoder ? decoder->n_damaged : 0};
    return shoal_end_with_info(context, info, &found, sizeof found);
}
