#include "scan/checks.h"

#include "core/context.h"

bool shoal_check_operator_and_axis(shoal_context *context, shoal_operator op, int32_t axis) {
    if ((unsigned)op > SHOAL_OP_MAX)
        return shoal_fail(context, SHOAL_ERROR_VALUE,
                          "op is %d; it must be SHOAL_OP_ADD, _MUL, _MIN or _MAX", (int)op);
    return (axis >= 0 && axis < SHOAL_MAX_RANK) ||
           shoal_fail(context, SHOAL_ERROR_VALUE, "axis is %d; it must be from 0 to %d", axis,
                      SHOAL_MAX_RANK - 1);
}

bool shoal_check_key_dtype(shoal_context *context, const shoal_array *keys) {
    return (keys->dtype >= SHOAL_INT32 && keys->dtype <= SHOAL_UINT64) ||
           shoal_fail(context, SHOAL_ERROR_TYPE,
                      "keys has dtype %s; convert it to int32, uint32, int64 or uint64",
                      shoal_dtype_name(keys->dtype));
}
