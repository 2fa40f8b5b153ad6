#include "faults/fault_support.h"

enum { MAX_ARGUMENTS = 48, ALIGNMENT = 256, LATER_BYTES = 16, STRUCT_WORDS = 32 };

typedef struct argument {
    shoal_array view, result;         /* as the call gets it, and the part that the digest takes */
    uint64_t structure[STRUCT_WORDS]; /* and POISON after its end */
    size_t size, plain;               /* of an output struct: this release's, and to digest */
} argument;

/* Arrays are cut from two blocks, since a GPU is slow to allocate. */
static const shoal_array *device_memory;
shoal_array host_arguments;
static shoal_array packed_memory;

static struct {
    twist how;
    int target;
    size_t used;
    attempt found;
    argument arguments[MAX_ARGUMENTS];
} run;

void reserve_argument_memory(size_t bytes) {
    host_arguments = shoal_vector(temporary(bytes, 1), SHOAL_UINT8, (int64_t)bytes);
    device_memory = device_array(host_arguments);
    packed_memory = shoal_vector(temporary(bytes, 1), SHOAL_UINT8, (int64_t)bytes);
}

static argument *next_argument(twist *how) {
    const int number = run.found.arguments++;
    CHECK(number < MAX_ARGUMENTS);
    *how = run.target == number || run.target == EVERY_ARGUMENT ? run.how : AS_GIVEN;
    return memset(&run.arguments[number], 0, sizeof(argument));
}

static void *unless_absent(const void *given, twist how, presence need) {
    if (how != ABSENT)
        return (void *)given;
    run.found.expected = need == REQUIRED ? REFUSAL : SOME_RESULT;
    return NULL;
}

void *pointer(const void *given, presence need) {
    twist how;
    next_argument(&how);
    return unless_absent(given, how, need);
}

/* ---- Arrays ---- */

static size_t bytes_of(const shoal_array *packed) {
    return (size_t)(packed->shape[0] * packed->strides[0]);
}

static shoal_array packed_on_host(const shoal_array *like) {
    shoal_array packed = *like;
    packed.data = packed_memory.data;
    packed.device = host;
    int64_t stride = shoal_vector(NULL, like->dtype, 1).strides[0];
    for (int axis = like->rank - 1; axis >= 0; stride *= like->shape[axis--])
        packed.strides[axis] = stride;
    return packed;
}

static int longest_axis(const shoal_array *array) {
    return array->rank == 2 && array->shape[1] > array->shape[0];
}

static shoal_array place(const shoal_array *values, twist how) {
    const shoal_array *memory = how == ON_HOST ? &host_arguments : device_memory;
    shoal_array view = packed_on_host(values);
    view.data = (char *)memory->data + run.used + (how == MISALIGNED);
    view.device = memory->device;
    run.used += (bytes_of(&view) / ALIGNMENT + 1) * ALIGNMENT;
    CHECK(run.used <= bytes_of(memory));
    for (int axis = 0; how == BACKWARDS && axis < view.rank; axis++) {
        view.data = (char *)view.data + (view.shape[axis] - 1) * view.strides[axis];
        view.strides[axis] *= -1;
    }
    CHECK(shoal_copy(helper, values, &view) == SHOAL_OK);
    return view;
}

static void spoil(shoal_array *view, twist how) {
    const int axis = longest_axis(view);
    if (how == NO_DATA)
        view->data = NULL;
    else if (how == NO_AXES || how == TOO_MANY_AXES)
        view->rank = how == NO_AXES ? 0 : INT32_MAX;
    else if (how == NEGATIVE_EXTENT || how == HUGE_EXTENT)
        view->shape[axis] = how == HUGE_EXTENT ? INT64_MAX : INT64_MIN;
    else if (how == HUGE_STRIDE || how == ZERO_STRIDE)
        view->strides[axis] = how == HUGE_STRIDE ? INT64_MIN : 0;
    else
        return;
    run.found.expected = REFUSAL;
}

const shoal_array *input(shoal_array values, presence need) {
    twist how;
    argument *made = next_argument(&how);
    if (how == WRITTEN_OUT)
        values.strides[longest_axis(&values)] = 0;
    made->view = place(&values, how);
    spoil(&made->view, how);
    if (how == ZERO_STRIDE)
        run.found.expected = SAME_AS_WRITTEN_OUT;
    return unless_absent(&made->view, how, need);
}

static shoal_array place_poison(const shoal_array *like, twist how) {
    const shoal_array poison = packed_on_host(like);
    memset(poison.data, POISON, bytes_of(&poison));
    return place(&poison, how);
}

const shoal_array *output_head(shoal_array like, presence need, int64_t rows) {
    twist how;
    argument *made = next_argument(&how);
    made->result = made->view = place_poison(&like, how);
    made->result.shape[0] = rows;
    spoil(&made->view, how);
    return unless_absent(&made->view, how, need);
}

const shoal_array *output(shoal_array like, presence need) {
    return output_head(like, need, like.shape[0]);
}

shoal_outcome *outcome_on_device(void) {
    twist how;
    argument *made = next_argument(&how);
    const shoal_array like = shoal_vector(NULL, SHOAL_UINT8, sizeof(shoal_outcome));
    made->result = place_poison(&like, AS_GIVEN);
    return unless_absent(made->result.data, how, REQUIRED);
}

/* ---- Structs ---- */

static void *place_struct(argument *made, const void *given, size_t size, size_t oldest,
                          twist how) {
    const size_t told = how == NO_SIZE   ? 0
                        : how == TOO_OLD ? oldest - sizeof(uint64_t)
                        : how == OLDEST  ? oldest
                        : how >= NEWER   ? size + LATER_BYTES
                                         : size;
    memset(made->structure, POISON, sizeof made->structure);
    if (given && how != NEWER_IN_USE)
        memset(made->structure, 0, told);
    if (given)
        memcpy(made->structure, given, told < size ? told : size);
    memcpy(made->structure, &told, sizeof told);
    if (how >= NO_SIZE)
        run.found.expected = how < OLDEST || (given && how == NEWER_IN_USE) ? REFUSAL : SAME_RESULT;
    for (size_t byte = oldest; given && how == OLDEST && byte < size; byte++)
        if (((const char *)given)[byte])
            run.found.expected = SOME_RESULT; /* it lacks an option that the call sets */
    return made->structure;
}

void *struct_input(const void *given, size_t size, size_t oldest, presence need) {
    twist how;
    argument *made = next_argument(&how);
    return unless_absent(place_struct(made, given, size, oldest, how), how, need);
}

void *struct_output(size_t size, size_t oldest, size_t plain, presence need) {
    twist how;
    argument *made = next_argument(&how);
    made->size = how == ABSENT ? 0 : size;
    made->plain = plain;
    return unless_absent(place_struct(made, NULL, size, oldest, how), how, need);
}

/* ---- Results ---- */

void take_number(int64_t number) {
    run.found.digest = (run.found.digest ^ (uint64_t)number) * 0x100000001b3U;
}

static void take_bytes(const uint8_t *bytes, size_t count) {
    for (size_t k = 0; k < count; k++)
        take_number(bytes[k]);
}

static void take_array(const shoal_array *array) {
    const shoal_array packed = packed_on_host(array);
    CHECK(bytes_of(&packed) <= bytes_of(&packed_memory));
    CHECK(shoal_copy(helper, array, &packed) == SHOAL_OK);
    take_bytes(packed.data, bytes_of(&packed));
}

void take_buffer(shoal_buffer *buffer, shoal_status status) {
    CHECK((buffer != NULL) == (status == SHOAL_OK));
    if (buffer)
        take_array(shoal_buffer_array(buffer));
    shoal_buffer_destroy(buffer);
}

/* A later release's fields are zero, and nothing is written past the struct's end. */
static void take_struct(const argument *given) {
    const uint8_t *bytes = (const uint8_t *)given->structure;
    const size_t told = *(const size_t *)given->structure;
    const size_t known = told < given->size ? told : given->size, end = sizeof given->structure;
    for (size_t byte = known; byte < end; byte++)
        CHECK(bytes[byte] == (byte < told ? 0 : POISON));
    take_bytes(bytes + sizeof told, given->plain - sizeof told);
}

attempt make_call(const sample_call *call, twist how, int target) {
    run.how = how;
    run.target = target;
    run.used = 0;
    run.found = (attempt){.digest = 1};
    run.found.status = call->make(call->variant);
    for (int k = 0; k < run.found.arguments && run.found.status == SHOAL_OK; k++) {
        if (run.arguments[k].result.data)
            take_array(&run.arguments[k].result);
        if (run.arguments[k].size)
            take_struct(&run.arguments[k]);
    }
    return run.found;
}
