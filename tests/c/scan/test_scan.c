/* Scans and reductions against a plain loop: every type, operator, direction, axis and layout. */
#include <inttypes.h>

#include "scan/scan_twin.h"

enum { DTYPES = SHOAL_COMPLEX128, OPERATORS = 4, UNTOUCHED = 0x5a };

typedef enum layout { ROW_MAJOR, COLUMN_MAJOR, SLICED, LAYOUTS } layout;
typedef enum keying { NO_KEYS, KEYS_OF_SAME_SHAPE, KEY_VECTOR, REDUCTION, KEYINGS } keying;

typedef struct scan_case {
    shoal_array like; /* the values' dtype and shape */
    shoal_scan_options options;
    layout layout;
    keying keying;
    int64_t run_length, run_shift; /* a length of 0 gives random runs */
    bool in_place;
} scan_case;

/* An array within a block of host memory, and its copy on the device under test. */
typedef struct mirrored {
    shoal_array block, view;
    const shoal_array *device_block;
} mirrored;

static mirrored new_array(shoal_array like, shoal_dtype dtype, layout arrangement) {
    mirrored made = {.view = like};
    made.view.dtype = dtype;
    int64_t stride = (int64_t)bytes_of(dtype), offset = 0;
    for (int k = 0; k < like.rank; k++) {
        const int axis = arrangement == COLUMN_MAJOR ? k : like.rank - 1 - k;
        const bool sliced = arrangement == SLICED;
        const int64_t step = sliced && random_below(3) == 0 ? 2 : 1,
                      margin = sliced && random_below(2);
        const bool backwards = sliced && like.shape[axis] > 0 && random_below(3) == 0;
        made.view.strides[axis] = stride * (backwards ? -step : step);
        offset += stride * (margin + (backwards ? step * (like.shape[axis] - 1) : 0));
        stride *= step * like.shape[axis] + margin;
    }
    made.block = shoal_vector(temporary((size_t)stride, 1), SHOAL_UINT8, stride);
    memset(made.block.data, UNTOUCHED, (size_t)stride);
    made.view.data = (char *)made.block.data + (stride ? offset : 0);
    return made;
}

static shoal_array send(mirrored *array) {
    array->device_block = upload(array->block);
    shoal_array view = array->view;
    view.data = (char *)array->device_block->data + ((char *)view.data - (char *)array->block.data);
    view.device = device;
    return view;
}

/* What the device holds now, as a mirrored array of its own. */
static mirrored receive(const mirrored *array) {
    mirrored now = *array;
    now.block.data = temporary((size_t)now.block.shape[0], 1);
    now.view.data = (char *)now.block.data + ((char *)array->view.data - (char *)array->block.data);
    CHECK_OK(shoal_copy(context, array->device_block, &now.block));
    return now;
}

static void check_unchanged(const mirrored *array) {
    CHECK(memcmp(receive(array).block.data, array->block.data, (size_t)array->block.shape[0]) == 0);
}

static int64_t extent_of(const shoal_array *array, int axis) {
    return axis < array->rank ? array->shape[axis] : 1;
}

static int64_t lines_of(const shoal_array *array, int axis) {
    int64_t lines = 1;
    for (int other = 0; other < array->rank; other++)
        lines *= other == axis ? 1 : array->shape[other];
    return lines;
}

static char *element(const shoal_array *array, int axis, int64_t line, int64_t position) {
    char *address = array->data;
    for (int own = 0; own < array->rank; own++) {
        CHECK(own == axis || array->shape[own] > 0);
        address += array->strides[own] * (own == axis ? position : line % array->shape[own]);
        line /= own == axis ? 1 : array->shape[own];
    }
    return address;
}

static uint64_t key_at(const scan_case *given, const shoal_array *keys, int64_t line,
                       int64_t position) {
    if (given->keying == NO_KEYS)
        return 0;
    const bool own = given->keying == KEYS_OF_SAME_SHAPE;
    return read_number(keys->dtype,
                       element(keys, own ? given->options.axis : 0, own ? line : 0, position))
        .bits;
}

/* Keys come back, and wide ones may differ only in their upper half. */
static void fill_keys(const scan_case *given, const shoal_array *keys, int axis) {
    const int shift = bytes_of(keys->dtype) == 8 && random_below(2) ? 62 : 0;
    const int64_t mean_length = (int64_t)1 << random_below(12);
    for (int64_t line = 0; line < lines_of(keys, axis); line++)
        for (int64_t position = 0, run = 0; position < extent_of(keys, axis); position++) {
            run += given->run_length ? (position + given->run_shift) % given->run_length == 0
                                     : random_below(mean_length) == 0;
            write_number(keys->dtype, element(keys, axis, line, position),
                         (number){.bits = (uint64_t)(run % 3) << shift});
        }
}

/* Checks each result and then wipes it, so that anything else that was written shows. */
static void check_results(const scan_case *given, const shoal_array *values,
                          const shoal_array *keys, const shoal_array *out) {
    const shoal_scan_options *options = &given->options;
    const int64_t length = extent_of(values, options->axis), step = options->reverse ? -1 : 1;
    for (int64_t line = 0; line < lines_of(values, options->axis); line++) {
        number so_far = twin_identity(out->dtype, options->op);
        for (int64_t k = 0, run = 0, at = options->reverse ? length - 1 : 0; k < length;
             k++, at += step) {
            const number before = so_far;
            so_far =
                twin_combine(out->dtype, options->op, so_far,
                             read_number(values->dtype, element(values, options->axis, line, at)));
            const bool ends = k == length - 1 ||
                              key_at(given, keys, line, at) != key_at(given, keys, line, at + step);
            if (ends || given->keying != REDUCTION) {
                char *found =
                    element(out, options->axis, line, given->keying == REDUCTION ? run : at);
                CHECK(same_number(read_number(out->dtype, found),
                                  options->exclusive ? before : so_far));
                memset(found, UNTOUCHED, bytes_of(out->dtype));
            }
            so_far = ends ? twin_identity(out->dtype, options->op) : so_far;
            run += ends;
        }
    }
}

static void reduce_and_check_keys(const scan_case *given, const mirrored *keys,
                                  const shoal_array *sent_keys, const shoal_array *values,
                                  const shoal_array *out) {
    mirrored run_keys = new_array(keys->view, keys->view.dtype, given->layout);
    const shoal_array sent_run_keys = send(&run_keys);
    shoal_reduce_options options;
    shoal_reduce_options_init(&options, sizeof options);
    options.op = given->options.op;
    options.axis = given->options.axis;
    int64_t counted = -1, runs = -1, run = 0;
    CHECK_OK(shoal_count_runs(context, sent_keys, &counted));
    CHECK_OK(shoal_reduce_by_key(context, sent_keys, values, &options, &sent_run_keys, out, &runs));
    run_keys = receive(&run_keys);
    for (int64_t at = 0; at < keys->view.shape[0]; at++)
        if (at == 0 || key_at(given, &keys->view, 0, at) != key_at(given, &keys->view, 0, at - 1))
            CHECK(key_at(given, &run_keys.view, 0, run++) == key_at(given, &keys->view, 0, at));
    CHECK(runs == run && counted == run);
}

static void check_case(scan_case given) {
    static const shoal_dtype key_dtypes[] = {SHOAL_INT32, SHOAL_UINT32, SHOAL_INT64, SHOAL_UINT64};
    if (!case_is_due())
        return;
    const shoal_dtype dtype = given.like.dtype, result = widened_dtype(dtype);
    const int axis = given.options.axis;
    const int64_t *shape = given.like.shape, length = extent_of(&given.like, axis);
    if (given.keying == REDUCTION)
        given.options.exclusive = given.options.reverse = given.in_place = false;
    given.in_place &= result == dtype;
    release_temporaries();
    describe_case("dtype %d, %" PRId64 " x %" PRId64 " x %" PRId64 " x %" PRId64
                  ", op %d, axis %d, exclusive %d, reverse %d, layout %d, keying %d, in place %d",
                  dtype, shape[0], shape[1], shape[2], shape[3], given.options.op, axis,
                  given.options.exclusive, given.options.reverse, given.layout, given.keying,
                  given.in_place);
    CHECK(shoal_scan_dtype(dtype) == result);

    mirrored values = new_array(given.like, dtype, given.layout);
    for (int64_t line = 0; line < lines_of(&values.view, axis); line++)
        for (int64_t at = 0; at < length; at++)
            write_number(dtype, element(&values.view, axis, line, at),
                         random_operand(dtype, given.options.op));
    const bool own_keys = given.keying == KEYS_OF_SAME_SHAPE;
    mirrored keys = new_array(own_keys ? given.like : shoal_vector(NULL, dtype, length),
                              PICK(key_dtypes), given.layout);
    fill_keys(&given, &keys.view, own_keys ? axis : 0);
    mirrored out = new_array(given.like, result, random_below(8) ? given.layout : COLUMN_MAJOR);

    const shoal_array sent_values = send(&values), sent_keys = send(&keys), sent_out = send(&out);
    given.options.size = sizeof given.options;
    given.options.keys = given.keying == NO_KEYS ? NULL : &sent_keys;
    if (given.keying == REDUCTION)
        reduce_and_check_keys(&given, &keys, &sent_keys, &sent_values, &sent_out);
    else
        CHECK_OK(shoal_scan(context, &sent_values, &given.options,
                            given.in_place ? &sent_values : &sent_out));

    const mirrored found = receive(given.in_place ? &values : &out);
    check_results(&given, &values.view, &keys.view, &found.view);
    const unsigned char *bytes = found.block.data;
    CHECK(
        found.block.shape[0] == 0 ||
        (bytes[0] == UNTOUCHED && memcmp(bytes, bytes + 1, (size_t)found.block.shape[0] - 1) == 0));
    check_unchanged(&keys);
    if (!given.in_place)
        check_unchanged(&values);
}

/* `round` steps through the dtypes and operators, and the rest is random. */
static scan_case random_case(int round, shoal_array like, int axis) {
    scan_case made = {.like = like};
    made.like.dtype = (shoal_dtype)(1 + round % DTYPES);
    made.options.op = (shoal_operator)(round / DTYPES % OPERATORS);
    made.options.axis = axis;
    made.options.exclusive = random_below(2);
    made.options.reverse = random_below(2);
    made.layout = (layout)random_below(LAYOUTS);
    made.keying = (keying)random_below(KEYINGS);
    made.in_place = random_below(4) == 0;
    CHECK_OK(shoal_context_set_threads(context, 1 + 2 * (int)random_below(2)));
    return made;
}

static void every_type_operator_direction_and_axis(void) {
    static const int64_t extents[] = {1, 2, 3, 4, 5, 9, 20};
    for (int round = 0; round < DTYPES * OPERATORS * 4 * SHOAL_MAX_RANK * 2; round++) {
        const int variant = round / (DTYPES * OPERATORS);
        shoal_array like = {.rank = variant < 16 ? SHOAL_MAX_RANK : 1 + (int)random_below(3)};
        for (int axis = 0; axis < like.rank; axis++)
            like.shape[axis] = PICK(extents);
        scan_case given = random_case(round, like, variant / 4 % SHOAL_MAX_RANK);
        given.options.exclusive = variant & 1;
        given.options.reverse = variant & 2;
        check_case(given);
    }
}

static void long_thin_and_short_wide(void) {
    static const int64_t shapes[][3] = {
        {1, 140001, 1}, {1, 70000, 2}, {3, 66000, 1}, {1, 20000, 7}, {1, 4099, 33},
        {2, 600, 130},  {1, 50, 2100}, {9000, 16, 1}, {30000, 3, 1}, {700, 129, 1},
        {900, 20, 5},   {12, 8192, 1}, {1, 600, 260},
    };
    for (int round = 0; round < DTYPES * COUNT_OF(shapes); round++) {
        const int64_t *shape = shapes[round / DTYPES];
        check_case(random_case(
            round, (shoal_array){.rank = 3, .shape = {shape[0], shape[1], shape[2]}}, 1));
    }
}

/* Vectors, warps, pieces, tiles and chunks all end at powers of two. */
static void runs_at_every_tile_edge(void) {
    for (int round = 0; round < 17 * 3 * 3; round++) {
        const int64_t run_length = (int64_t)1 << round / 9;
        const int64_t length = 2 * (run_length < 16384 ? 16384 : run_length) + 4 * (round % 2);
        scan_case given = random_case(round, shoal_vector(NULL, SHOAL_BOOL, length), 0);
        given.run_length = run_length;
        given.run_shift = round % 3 - 1;
        given.keying = round / 3 % 3 ? KEY_VECTOR : REDUCTION;
        given.layout = round / 3 % 3 == 1 ? SLICED : ROW_MAJOR;
        check_case(given);
    }
}

static void empty_arrays(void) {
    for (int round = 0; round < 60; round++) {
        shoal_array like = {.rank = 3, .shape = {2, 3, 4}};
        like.shape[round % 3] = 0;
        check_case(random_case(round, like, round / 3 % SHOAL_MAX_RANK));
    }
}

static float *scan_floats(const shoal_array *values, const shoal_scan_options *options) {
    const shoal_array *out = device_array(*values);
    shoal_array found = *out;
    found.data = temporary((size_t)(values->shape[0] * values->shape[1]), sizeof(float));
    found.device = host;
    CHECK_OK(shoal_scan(context, values, options, out));
    CHECK_OK(shoal_copy(context, out, &found));
    return found.data;
}

static void floats_repeat_bit_for_bit(void) {
    enum { COUNT = 3 << 20 };
    static const int64_t widths[] = {1, 1, 3, 48};
    for (int k = 0; k < COUNT_OF(widths); k++) {
        release_temporaries();
        float *numbers = temporary(COUNT, sizeof *numbers);
        int32_t *keys = temporary(COUNT, sizeof *keys);
        for (int i = 0; i < COUNT; i++) {
            numbers[i] = (float)random_uniform(-1, 2);
            keys[i] = i / 400003;
        }
        const int64_t rows = COUNT / widths[k];
        const shoal_array *values = upload(shoal_matrix(numbers, SHOAL_FLOAT32, rows, widths[k]));
        const shoal_scan_options options = {
            .size = sizeof options,
            .keys = k % 2 ? upload(shoal_matrix(keys, SHOAL_INT32, rows, widths[k])) : NULL};
        CHECK_OK(shoal_context_set_threads(context, 1));
        const char *first = (const char *)scan_floats(values, &options);
        for (int threads = 2; threads <= 5; threads++) {
            CHECK_OK(shoal_context_set_threads(context, threads));
            CHECK(memcmp((const char *)scan_floats(values, &options), first,
                         COUNT * sizeof(float)) == 0);
        }
    }
}

static void wrong_arguments_are_named(void) {
    float numbers[7] = {0};
    int32_t key_values[6] = {1, 2, 3, 4, 5, 6}, kept_keys[6];
    double wide[6];
    const shoal_array values = shoal_vector(numbers, SHOAL_FLOAT32, 6);
    const shoal_array shifted = shoal_vector(numbers + 1, SHOAL_FLOAT32, 6);
    const shoal_array too_wide = shoal_vector(wide, SHOAL_FLOAT64, 6);
    const shoal_array too_short = shoal_vector(wide, SHOAL_FLOAT32, 2);
    shoal_array keys = shoal_vector(key_values, SHOAL_INT32, 5);
    shoal_scan_options options;
    shoal_scan_options_init(&options, sizeof options);
    CHECK_FAILS(shoal_scan(context, &values, &options, &shifted), SHOAL_ERROR_VALUE,
                "out overlaps values");
    CHECK_FAILS(shoal_scan(context, &values, &options, &too_wide), SHOAL_ERROR_TYPE,
                "out has dtype float64");
    CHECK_FAILS(shoal_scan(context, &values, &options, &too_short), SHOAL_ERROR_VALUE,
                "out has shape (2)");
    options.keys = &keys;
    CHECK_FAILS(shoal_scan(context, &values, &options, &values), SHOAL_ERROR_VALUE,
                "keys has shape (5)");
    options.keys = &too_wide;
    CHECK_FAILS(shoal_scan(context, &values, &options, &values), SHOAL_ERROR_TYPE,
                "keys has dtype float64");
    keys.shape[0] = 6;
    options.keys = &keys;
    CHECK_FAILS(shoal_scan(context, &keys, &options, &keys), SHOAL_ERROR_VALUE,
                "out overlaps keys");
    options.axis = SHOAL_MAX_RANK;
    CHECK_FAILS(shoal_scan(context, &values, &options, &values), SHOAL_ERROR_VALUE, "axis is 4");
    options.op = (shoal_operator)4;
    CHECK_FAILS(shoal_scan(context, &values, &options, &values), SHOAL_ERROR_VALUE, "op is 4");

    const shoal_reduce_options sum = {.size = sizeof sum};
    const shoal_array two_keys = shoal_vector(kept_keys, SHOAL_INT32, 2);
    int64_t runs = 0;
    CHECK_FAILS(shoal_reduce_by_key(context, &keys, &values, &sum, &two_keys, &too_short, &runs),
                SHOAL_ERROR_VALUE, "keys has 6 runs, but the outputs have room for 2");
    CHECK_FAILS(shoal_reduce_by_key(context, &keys, &too_short, &sum, &two_keys, &values, &runs),
                SHOAL_ERROR_VALUE, "it must lie along axis 0");
}

int main(int argc, char **argv) {
    static const test tests[] = {
        TEST(every_type_operator_direction_and_axis),
        TEST(long_thin_and_short_wide),
        TEST(runs_at_every_tile_edge),
        TEST(empty_arrays),
        TEST(floats_repeat_bit_for_bit),
        TEST(wrong_arguments_are_named),
    };
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
