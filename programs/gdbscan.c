/* gdbscan: DBSCAN on a file in the G-DBSCAN text format. It uses only the public API. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "shoal.h"

static const char usage[] =
    "usage: gdbscan [-o OUT] [-d DEVICE] FILE\n"
    "\n"
    "FILE begins with the line '# n d eps minPts'. Then come n * d numbers, column by column:\n"
    "all first coordinates, then all second ones. Coordinates and eps are read as float32.\n"
    "\n"
    "  -o, --output OUT     one label a line: 0 for noise, clusters from 1 (out_shared.txt)\n"
    "  -d, --device DEVICE  auto, cpu, cuda, cuda:N or cuda:all (auto)\n";

enum { EXIT_USAGE = 2, MAX_WORD = 127, FIRST_CAPACITY = 1 << 16 };

typedef struct job {
    int64_t count, dimensions, min_samples;
    float eps;
    float *columns;
    int32_t *labels;
} job;

typedef struct reader {
    FILE *file;
    const char *path;
    int64_t line; /* of the last word */
    char word[MAX_WORD + 1];
} reader;

__attribute__((format(printf, 2, 3))) static bool complain(const reader *at, const char *format,
                                                           ...) {
    (void)fputs("gdbscan: ", stderr);
    if (at)
        (void)fprintf(stderr, "%s:%" PRId64 ": ", at->path, at->line);
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    return false;
}

static bool is_space(int c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Returns false at the end of the file. Bytes that cannot be shown become '?', as does the end of
 * a word that is too long, so neither can pass for a number. */
static bool next_word(reader *input) {
    int64_t line = input->line;
    int c = next_byte(input->file);
    for (; is_space(c); c = next_byte(input->file))
        line += c == '\n';
    if (c == EOF)
        return false;
    input->line = line;
    size_t length = 0;
    for (; c != EOF && !is_space(c) && length < MAX_WORD; c = next_byte(input->file))
        input->word[length++] = (char)(c > ' ' && c <= '~' ? c : '?');
    if (c != EOF && !is_space(c))
        input->word[length - 1] = '?';
    input->word[length] = '\0';
    (void)ungetc(c, input->file);
    return true;
}

static bool parse_float(const reader *input, float *value) {
    char *end = NULL;
    *value = strtof(input->word, &end);
    if (*end != '\0')
        return complain(input, "'%s' is not a number%s", input->word,
                        *end == ',' ? "; use decimal points, and white space between numbers" : "");
    return isfinite(*value) || complain(input, "'%s' is not a finite float32", input->word);
}

static bool next_header_word(reader *input, const char *name) {
    const int64_t line = input->line;
    if (next_word(input) && input->line == line)
        return true;
    input->line = line;
    return complain(input, "the header lacks %s; it must be '# n d eps minPts'", name);
}

static bool read_header_integer(reader *input, const char *name, int64_t least, int64_t *value) {
    if (!next_header_word(input, name))
        return false;
    char *end = NULL;
    *value = strtoll(input->word, &end, 10);
    if (*end != '\0' || *value < least || *value > INT32_MAX)
        return complain(input, "%s is '%s'; it must be a whole number from %" PRId64 " to %d", name,
                        input->word, least, INT32_MAX);
    return true;
}

static bool read_header(reader *input, job *work) {
    static const unsigned char byte_order_mark[] = {0xef, 0xbb, 0xbf};
    int c = next_byte(input->file);
    for (size_t k = 0; k < sizeof byte_order_mark && c == byte_order_mark[k]; k++)
        c = next_byte(input->file);
    for (; is_space(c); c = next_byte(input->file))
        input->line += c == '\n';
    if (ferror(input->file))
        return complain(NULL, "cannot read %s: %s", input->path, strerror(errno));
    if (c != '#')
        return complain(input, "the file must begin with '# n d eps minPts', in plain text");
    return read_header_integer(input, "n", 0, &work->count) &&
           read_header_integer(input, "d", 1, &work->dimensions) &&
           next_header_word(input, "eps") && parse_float(input, &work->eps) &&
           (work->eps > 0 || complain(input, "eps is '%s'; it must be above 0", input->word)) &&
           read_header_integer(input, "minPts", 1, &work->min_samples);
}

/* Memory grows with what is read, so a wrong n in the header is reported as a short file. */
static bool read_columns(reader *input, job *work) {
    const int64_t expected = work->count * work->dimensions;
    int64_t capacity = 0;
    for (int64_t k = 0; k < expected; k++) {
        if (k == capacity) {
            capacity = 2 * capacity + FIRST_CAPACITY;
            capacity = capacity < expected ? capacity : expected;
            float *grown = realloc(work->columns, sizeof *grown * (size_t)capacity);
            if (!grown)
                return complain(input, "there is no memory for %" PRId64 " numbers", expected);
            work->columns = grown;
        }
        if (!next_word(input))
            return complain(input,
                            "the file ends after %" PRId64 " of %" PRId64
                            " numbers, before coordinate %" PRId64 " of point %" PRId64,
                            k, expected, k / work->count + 1, k % work->count + 1);
        if (!parse_float(input, &work->columns[k]))
            return false;
    }
    return !next_word(input) ||
           complain(input, "'%s' comes after the %" PRId64 " numbers that the header announces",
                    input->word, expected);
}

static bool read_input(const char *path, job *work) {
    reader input = {.file = fopen(path, "rb"), .path = path, .line = 1};
    if (!input.file)
        return complain(NULL, "cannot open %s: %s", path, strerror(errno));
    const bool read = read_header(&input, work) && read_columns(&input, work);
    (void)fclose(input.file);
    return read;
}

static void print_time(const char *phase, double seconds) {
    printf("%-10s %.6f s\n", phase, seconds);
}

static bool cluster(shoal_context *context, job *work) {
    work->labels = malloc(sizeof *work->labels * (size_t)(work->count + 1));
    if (!work->labels)
        return complain(NULL, "there is no memory for %" PRId64 " labels", work->count);
    shoal_array points = shoal_matrix(work->columns, SHOAL_FLOAT32, work->count, work->dimensions);
    points.strides[0] = sizeof(float);
    points.strides[1] = (int64_t)sizeof(float) * work->count;
    const shoal_array labels = shoal_vector(work->labels, SHOAL_INT32, work->count);
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = work->eps;
    options.min_samples = work->min_samples;
    shoal_dbscan_info info = {.size = sizeof info};
    shoal_context_set_timing(context, true);
    if (shoal_dbscan(context, &points, &options, &labels, &info) != SHOAL_OK)
        return complain(NULL, "%s", shoal_context_error(context));
    if (*shoal_context_warning(context))
        complain(NULL, "warning: %s", shoal_context_warning(context));

    const shoal_phase *phases = NULL;
    const int phase_count = shoal_context_phases(context, &phases);
    for (int k = 0; k < phase_count; k++)
        print_time(phases[k].name, phases[k].seconds);
    int64_t noise = 0;
    for (int64_t i = 0; i < work->count; i++)
        noise += work->labels[i] < 0;
    printf("%" PRId64 " points: %" PRId64 " clusters and %" PRId64 " noise points, on the %s\n",
           work->count, info.n_clusters, noise,
           info.device.type == SHOAL_DEVICE_CUDA ? "GPU" : "CPU");
    return true;
}

static bool write_labels(const char *path, const job *work) {
    FILE *file = fopen(path, "wb");
    if (!file)
        return false;
    bool written = true;
    for (int64_t i = 0; i < work->count && written; i++)
        written = fprintf(file, "%" PRId32 "\n", work->labels[i] + 1) > 0;
    return fclose(file) == 0 && written;
}

/* A file is written beside its place and renamed, so it is whole or as it was. */
static bool replace_file(const char *path, const job *work) {
    char *resolved = resolve_links(path); /* a link stays a link */
    const char *target = resolved ? resolved : path;
    char *draft = NULL;
    if (asprintf(&draft, "%s.%ld.part", target, (long)getpid()) < 0)
        draft = NULL;
    const bool written = draft && write_labels(draft, work) && rename_over(draft, target);
    const int cause = errno;
    if (draft && !written)
        (void)remove(draft);
    free(draft);
    free(resolved);
    errno = cause;
    return written;
}

static bool write_output(const char *path, const job *work) {
    return (is_stream(path) ? write_labels(path, work) : replace_file(path, work)) ||
           complain(NULL, "cannot write %s: %s", path, strerror(errno));
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool run(shoal_context *context, const char *input, const char *output, job *work) {
    double began = now();
    if (!read_input(input, work))
        return false;
    print_time("read", now() - began);
    if (!cluster(context, work))
        return false;
    began = now();
    if (!write_output(output, work))
        return false;
    print_time("write", now() - began);
    return true;
}

int main(int argc, char **argv) {
    static const struct option long_options[] = {{"output", required_argument, NULL, 'o'},
                                                 {"device", required_argument, NULL, 'd'},
                                                 {"help", no_argument, NULL, 'h'},
                                                 {0}};
    const char *output = "out_shared.txt", *device_name = "auto";
    int option = 0;
    while ((option = getopt_long(argc, argv, "o:d:h", long_options, NULL)) == 'o' || option == 'd')
        *(option == 'o' ? &output : &device_name) = optarg;
    if (option != -1 || optind != argc - 1) {
        (void)fputs(usage, option == 'h' ? stdout : stderr);
        return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
    }
    shoal_device device;
    if (shoal_device_parse(device_name, &device) != SHOAL_OK) {
        complain(NULL, "the device is '%s'; it must be auto, cpu, cuda, cuda:N or cuda:all",
                 device_name);
        return EXIT_USAGE;
    }

    shoal_context *context = shoal_context_create();
    job work = {0};
    const bool done = shoal_context_set_device(context, device) == SHOAL_OK
                          ? run(context, argv[optind], output, &work)
                          : complain(NULL, "%s", shoal_context_error(context));
    free(work.columns);
    free(work.labels);
    shoal_context_destroy(context);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
