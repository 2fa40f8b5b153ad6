#include "core/array.h"
#include "core/call.h"
#include "core/staging.h"

shoal_status shoal_copy(shoal_context *context, const shoal_array *source,
                        const shoal_array *destination) {
    if (!shoal_call_begin(context))
        return SHOAL_ERROR_VALUE;
    if (shoal_check_input(context, "source", source) &&
        shoal_check_output(context, "destination", destination, source) &&
        shoal_check_apart(context, "destination", destination, "source", source) &&
        shoal_call_choose_device(context, 0)) {
        shoal_call_phase(context, "copy", 1);
        shoal_move(context, source, destination);
    }
    return shoal_call_end(context);
}
