/* The native parsers on mutated input: each refuses it, or gives what the input bears out. */
#include <stdio.h>

/* gdbscan's reader is private to its one file, and complains on stderr. */
static FILE *complaints;
#undef stderr
#define stderr complaints
#define main gdbscan_main
#include "gdbscan.c" // NOLINT(bugprone-suspicious-include)
#undef main

#include "npy.h"
#include "support/support.h"

enum { ROUNDS = 50000, MAX_TEXT = 8192 };

typedef struct text {
    char bytes[MAX_TEXT];
    size_t length;
} text;

static void splice(text *into, size_t at, size_t removed, const char *added, size_t count) {
    if (into->length - removed + count >= MAX_TEXT)
        return;
    memmove(into->bytes + at + count, into->bytes + at + removed, into->length - at - removed);
    memcpy(into->bytes + at, added, count);
    into->length += count - removed;
}

static void mutate(text *given) {
    static const char *const words[] = {
        "0",          "7",          "-",    "+",    ".",
        ",",          "e",          " ",    "\n",   "\r",
        "#",          ":",          "nan",  "inf",  "(",
        ")",          "0x",         "'",    "L",    "<f8",
        "2147483647", "2147483648", "True", "1e39", "99999999999999999999"};
    const size_t at = (size_t)random_below((int64_t)given->length + 1), left = given->length - at;
    const size_t removed = left ? (size_t)random_below(3) % left : 0;
    const char *word = PICK(words), byte = (char)random_bits();
    const int64_t kind = random_below(16);
    if (kind == 0)
        given->length = at;
    else if (kind < 6)
        splice(given, at, removed, &byte, (size_t)(kind % 3 != 0));
    else
        for (int64_t copies = kind == 6 ? random_below(300) : 0; copies >= 0; copies--)
            splice(given, at, copies == 0 ? removed : 0, word, strlen(word));
}

/* In memory of its exact size, for a sanitizer to guard. The caller frees it. */
static char *mutant_of(const char *original, size_t *length, bool terminated) {
    text made = {.length = *length};
    memcpy(made.bytes, original, *length);
    for (int64_t changes = 1 + random_below(3); changes > 0; changes--)
        mutate(&made);
    *length = made.length;
    describe_case("%.*s", (int)made.length, made.bytes);
    char *exact = calloc(made.length + (terminated || made.length == 0), 1);
    CHECK(exact != NULL);
    return memcpy(exact, made.bytes, made.length);
}

/* After the mark come four words of header and then the numbers, and nothing else. */
static void check_against_words(char *file, const job *work) {
    static const char spaces[] = " \t\n\v\f\r";
    char *rest = NULL;
    int64_t words = 0;
    for (char *word = strtok_r(strchr(file, '#') + 1, spaces, &rest); word;
         word = strtok_r(NULL, spaces, &rest), words++) {
        const float header[] = {(float)work->count, (float)work->dimensions, work->eps,
                                (float)work->min_samples};
        const int64_t k = words - COUNT_OF(header);
        CHECK(k < work->count * work->dimensions);
        const float value = k < 0 ? header[words] : work->columns[k];
        CHECK(isfinite(value) && value == strtof(word, NULL));
    }
    CHECK(words == 4 + work->count * work->dimensions && work->eps > 0 && work->min_samples > 0);
}

static void gdbscan_files(void) {
    static const char *const originals[] = {"# 3 2 0.5 2\n0 1 2.5\n-3 4e2 5\n",
                                            "\xef\xbb\xbf#2 1 1 2\r\n0\t1", "# 0 2 1 2\n"};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const char *original = PICK(originals);
        size_t length = strlen(original);
        char *file = mutant_of(original, &length, true), said[1024];
        complaints = fmemopen(said, sizeof said, "w");
        reader input = {.file = fmemopen(file, length, "rb"), .path = "in", .line = 1};
        job work = {0};
        CHECK(complaints && input.file);
        const bool read = read_header(&input, &work) && read_columns(&input, &work);
        CHECK(read == (ftell(complaints) == 0));
        CHECK(fclose(input.file) == 0 && fclose(complaints) == 0);
        if (read)
            check_against_words(file, &work);
        accepted += read;
        free(work.columns);
        free(file);
    }
    CHECK(accepted > ROUNDS / 100);
}

static void npy_headers(void) {
#define NPY(start, shape)                                                                          \
    start "{'descr': '<f4', 'fortran_order': False, 'shape': " shape ", }\n    "
    static const char originals[][80] = {NPY("\x93NUMPY\x01\0\x3c\0", "(5, 3)"),
                                         NPY("\x93NUMPY\x02\0\x3a\0\0\0", "(9,)")};
    static const int64_t file_sizes[] = {0, 16, 4096, INT64_MAX / 2};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t length = sizeof *originals;
        char *head = mutant_of(PICK(originals), &length, false);
        const int64_t file_bytes = (int64_t)length + PICK(file_sizes);
        npy_layout found;
        if (!npy_parse(head, length, file_bytes, &found)) {
            const int value_bytes = found.dtype == SHOAL_FLOAT32 ? 4 : 8;
            CHECK(found.rows >= 0 && found.columns > 0 && found.start <= (int64_t)length);
            CHECK((__int128)found.rows * found.columns * value_bytes <= file_bytes - found.start);
            accepted++;
        }
        free(head);
    }
    CHECK(accepted > ROUNDS / 100);
}

static void device_names(void) {
    static const char *const originals[] = {"cpu", "auto", "cuda", "cuda:0", "cuda:12"};
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const char *original = PICK(originals);
        size_t length = strlen(original);
        char *name = mutant_of(original, &length, true), spelled[32];
        shoal_device found = {SHOAL_DEVICE_CPU, -1};
        if (shoal_device_parse(name, &found) == SHOAL_OK) {
            (void)snprintf(spelled, sizeof spelled, "cuda:%0*d", (int)strlen(name) - 5,
                           found.index);
            const char *plain = found.type == SHOAL_DEVICE_CPU    ? "cpu"
                                : found.type == SHOAL_DEVICE_AUTO ? "auto"
                                                                  : "cuda";
            CHECK(found.index >= 0 && strcmp(name, strchr(name, ':') ? spelled : plain) == 0);
            accepted++;
        }
        free(name);
    }
    CHECK(accepted > ROUNDS / 1000);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(gdbscan_files), TEST(npy_headers), TEST(device_names)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
