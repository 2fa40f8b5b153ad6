#include "scan/scan_twin.h"

#include <math.h>

static bool is_complex(shoal_dtype dtype) {
    return dtype == SHOAL_COMPLEX64 || dtype == SHOAL_COMPLEX128;
}

static bool is_integer(shoal_dtype dtype) {
    return dtype <= SHOAL_UINT64;
}

static bool is_signed(shoal_dtype dtype) {
    return dtype == SHOAL_INT8 || dtype == SHOAL_INT16 || dtype == SHOAL_INT32 ||
           dtype == SHOAL_INT64;
}

size_t bytes_of(shoal_dtype dtype) {
    return (size_t)shoal_vector(NULL, dtype, 1).strides[0];
}

shoal_dtype widened_dtype(shoal_dtype dtype) {
    if (bytes_of(dtype) >= 4)
        return dtype;
    return is_signed(dtype) ? SHOAL_INT32 : SHOAL_UINT32;
}

static number wrapped(shoal_dtype dtype, uint64_t bits) {
    const int spare = 64 - 8 * (int)bytes_of(dtype);
    bits <<= spare;
    return (number){.bits = is_signed(dtype) ? (uint64_t)((int64_t)bits >> spare) : bits >> spare};
}

number read_number(shoal_dtype dtype, const void *address) {
    uint64_t bits = 0;
    float narrow[2] = {0};
    double wide[2] = {0};
    const bool is_narrow = dtype == SHOAL_FLOAT32 || dtype == SHOAL_COMPLEX64;
    memcpy(is_integer(dtype) ? (void *)&bits
           : is_narrow       ? (void *)narrow
                             : wide,
           address, bytes_of(dtype));
    if (is_integer(dtype))
        return wrapped(dtype, bits);
    return is_narrow ? (number){0, narrow[0], narrow[1]} : (number){0, wide[0], wide[1]};
}

void write_number(shoal_dtype dtype, void *address, number given) {
    const float narrow[2] = {(float)given.re, (float)given.im};
    const double wide[2] = {given.re, given.im};
    const bool is_narrow = dtype == SHOAL_FLOAT32 || dtype == SHOAL_COMPLEX64;
    memcpy(address,
           is_integer(dtype) ? (void *)&given.bits
           : is_narrow       ? (const void *)narrow
                             : wide,
           bytes_of(dtype));
}

bool same_number(number a, number b) {
    return a.bits == b.bits && a.re == b.re && a.im == b.im;
}

number twin_identity(shoal_dtype result, shoal_operator op) {
    if (op == SHOAL_OP_ADD || op == SHOAL_OP_MUL)
        return is_integer(result) ? (number){.bits = op == SHOAL_OP_MUL}
                                  : (number){.re = op == SHOAL_OP_MUL};
    const bool greatest = op == SHOAL_OP_MIN;
    switch (result) {
    case SHOAL_INT32:
        return (number){.bits = (uint64_t)(int64_t)(greatest ? INT32_MAX : INT32_MIN)};
    case SHOAL_INT64:
        return (number){.bits = (uint64_t)(greatest ? INT64_MAX : INT64_MIN)};
    case SHOAL_UINT32:
    case SHOAL_UINT64:
        return wrapped(result, greatest ? UINT64_MAX : 0);
    default:
        return (number){.re = greatest ? INFINITY : is_complex(result) ? 0 : -INFINITY};
    }
}

static bool is_less(shoal_dtype result, number a, number b) {
    if (is_integer(result))
        return is_signed(result) ? (int64_t)a.bits < (int64_t)b.bits : a.bits < b.bits;
    return is_complex(result) ? a.re * a.re + a.im * a.im < b.re * b.re + b.im * b.im : a.re < b.re;
}

number twin_combine(shoal_dtype result, shoal_operator op, number so_far, number next) {
    if (op == SHOAL_OP_MIN)
        return is_less(result, next, so_far) ? next : so_far;
    if (op == SHOAL_OP_MAX)
        return is_less(result, so_far, next) ? next : so_far;
    if (is_integer(result))
        return wrapped(result,
                       op == SHOAL_OP_ADD ? so_far.bits + next.bits : so_far.bits * next.bits);
    if (op == SHOAL_OP_ADD)
        return (number){0, so_far.re + next.re, so_far.im + next.im};
    return (number){0, so_far.re * next.re - so_far.im * next.im,
                    so_far.re * next.im + so_far.im * next.re};
}

number random_operand(shoal_dtype dtype, shoal_operator op) {
    const uint64_t bits = random_bits();
    if (is_integer(dtype)) /* odd factors never make a product zero */
        return wrapped(dtype, dtype == SHOAL_BOOL ? bits % 8 != 0 : bits | (op == SHOAL_OP_MUL));
    const double sign = bits & 1 ? 1 : -1;
    if (op == SHOAL_OP_MUL)
        return is_complex(dtype) && (bits & 2) ? (number){.im = sign} : (number){.re = sign};
    const uint64_t range = op == SHOAL_OP_ADD ? 9 : 300;
    number made = {0, sign * (double)((bits >> 8) % range), (double)((bits >> 32) % range) - 4};
    if (op != SHOAL_OP_ADD && (bits & 0x1e) == 0)
        *(bits & 0x20 ? &made.re : &made.im) = NAN;
    made.im = is_complex(dtype) ? made.im : 0;
    return made;
}
