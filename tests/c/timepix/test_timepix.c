/* The Timepix3 decoder: on streams made from known hits, and on mutations of those. */
#include <math.h>

#include "support/support.h"

enum { MAX_WORDS = 40000, MAX_BYTES = 8 * MAX_WORDS, LONGEST_CHUNK = 8191, SIDE = 256 };

#define SECOND ((int64_t)40000000) /* ticks of 25 ns */

typedef struct record {
    double time;
    int32_t chip, x, y, tot; /* a trigger has its input, edge and repetition in the last three */
} record;

typedef struct contents {
    record hits[MAX_WORDS], triggers[MAX_WORDS];
    int64_t n_hits, n_triggers, n_damaged;
    shoal_status status;
    char first_warning[200];
} contents;

static unsigned char stream[MAX_BYTES];
static size_t length;
static contents truth, whole, pieces;

static void put(uint64_t word) {
    for (int byte = 0; byte < 8; byte++)
        stream[length++] = (unsigned char)(word >> 8 * byte);
}

static void put_header(int chip, int64_t words) {
    put(0x33585054 | (uint64_t)chip << 32 | (uint64_t)(8 * words) << 48);
}

static void put_hit(int chip, int64_t ticks) {
    const uint64_t x = random_below(SIDE), y = random_below(SIDE), tot = random_below(1024);
    const uint64_t fine = random_below(16), clock = (uint64_t)ticks % (1 << 30);
    const uint64_t address = x / 2 * 512 + y / 4 * 8 + x % 2 * 4 + y % 4;
    put(0xbull << 60 | address << 44 | clock % 16384 << 30 | tot << 20 | fine << 16 |
        clock / 16384);
    truth.hits[truth.n_hits++] = (record){25.0 * (double)ticks - 1.5625 * (double)fine, chip,
                                          (int32_t)x, (int32_t)y, (int32_t)tot};
}

static void put_trigger(int chip, int64_t ticks) {
    static const uint64_t kinds[2][2] = {{0x6a, 0x6f}, {0x6b, 0x6e}};
    const int input = 1 + (int)random_below(2), rising = (int)random_below(2);
    const uint64_t steps = 8 * (uint64_t)ticks + random_below(8), fine = random_below(12);
    put(kinds[input - 1][rising] << 56 | steps % (1ull << 35) << 9 | (fine + 1) << 5);
    record made = {3.125 * ((double)steps + (double)fine / 12), chip, input, rising, false};
    for (int64_t k = 0; k < truth.n_triggers; k++)
        made.tot |= truth.triggers[k].x == input && truth.triggers[k].y == rising &&
                    truth.triggers[k].time >= made.time;
    truth.triggers[truth.n_triggers++] = made;
}

static void put_global_clock(int chip, int64_t ticks) {
    put_header(chip, 2);
    put(0x44ull << 56 | (uint64_t)ticks % (1ull << 32) << 16);
    put(0x45ull << 56 | (uint64_t)ticks >> 32 << 16);
}

/* Four chips, with silences as long as the next word's clock can tell, and words out of order. */
static void make_stream(int64_t most_words) {
    length = 0;
    truth.n_hits = truth.n_triggers = 0;
    int64_t now = SECOND + random_below(1000 * SECOND);
    put_global_clock(0, now);
    for (int64_t left = random_count(most_words); left > 0;) {
        const int chip = (int)random_below(4);
        const int64_t kind = random_below(12);
        const int64_t words = random_count(left < LONGEST_CHUNK ? left : LONGEST_CHUNK);
        now += random_below(kind == 0 ? 500 * SECOND : kind == 1 ? 80 * SECOND : 4 * SECOND);
        if (kind == 0)
            put_global_clock(chip, now);
        put_header(chip, words + 1);
        if (kind == 1)
            put_trigger(chip, now);
        else
            put(0x71ull << 56 | random_bits() >> 8);
        for (int64_t word = 0; word < words; word++)
            (random_below(50) ? put_hit : put_trigger)(chip, now - random_below(SECOND / 100));
        left -= words + 5;
    }
}

/* Of exactly this size, for a sanitizer to guard. */
static shoal_array column(shoal_dtype dtype, size_t each, int64_t rows) {
    void *data = calloc(rows > 0 ? (size_t)rows : 1, each);
    CHECK(data != NULL);
    shoal_array made = shoal_vector(NULL, dtype, rows);
    made.data = data;
    return made;
}

#define AT(array, type, k) (((const type *)(array).data)[k])

static void feed(shoal_tpx3_decoder *decoder, size_t begin, size_t count, bool is_last,
                 contents *out) {
    const int64_t room = shoal_tpx3_room(decoder, count);
    const shoal_array own[] = {column(SHOAL_UINT8, 1, room),   column(SHOAL_INT32, 4, room),
                               column(SHOAL_INT32, 4, room),   column(SHOAL_UINT16, 2, room),
                               column(SHOAL_FLOAT64, 8, room), column(SHOAL_UINT8, 1, room),
                               column(SHOAL_UINT8, 1, room),   column(SHOAL_BOOL, 1, room),
                               column(SHOAL_BOOL, 1, room),    column(SHOAL_FLOAT64, 8, room)};
    const shoal_tpx3_hits hits = {sizeof hits, own, own + 1, own + 2, own + 3, own + 4};
    const shoal_tpx3_triggers triggers = {sizeof triggers, own + 5, own + 6,
                                          own + 7,         own + 8, own + 9};
    shoal_tpx3_info info = {.size = sizeof info};
    void *bytes = malloc(count > 0 ? count : 1);
    CHECK(bytes != NULL);
    memcpy(bytes, stream + begin, count);
    out->status =
        shoal_tpx3_decode(context, decoder, bytes, count, is_last, &hits, &triggers, &info);
    free(bytes);
    CHECK(info.n_hits + info.n_triggers <= room);
    for (int64_t k = 0; k < info.n_hits; k++)
        out->hits[out->n_hits++] =
            (record){AT(own[4], double, k), AT(own[0], uint8_t, k), AT(own[1], int32_t, k),
                     AT(own[2], int32_t, k), AT(own[3], uint16_t, k)};
    for (int64_t k = 0; k < info.n_triggers; k++)
        out->triggers[out->n_triggers++] =
            (record){AT(own[9], double, k), AT(own[5], uint8_t, k), AT(own[6], uint8_t, k),
                     AT(own[7], bool, k), AT(own[8], bool, k)};
    if (out->status == SHOAL_OK)
        CHECK((info.n_damaged > out->n_damaged) == (*shoal_context_warning(context) != '\0'));
    if (out->n_damaged == 0)
        (void)snprintf(out->first_warning, sizeof out->first_warning, "%s",
                       shoal_context_warning(context));
    out->n_damaged = info.n_damaged;
    for (int k = 0; k < COUNT_OF(own); k++)
        free(own[k].data);
}

/* In pieces of up to `longest` bytes, or with 0 in one. */
static void decode(const shoal_tpx3_options *options, int64_t longest, contents *out) {
    shoal_tpx3_decoder *decoder = NULL;
    CHECK_OK(shoal_tpx3_decoder_create(context, options, &decoder));
    out->n_hits = out->n_triggers = out->n_damaged = 0;
    out->status = SHOAL_OK;
    bool is_last = false;
    for (size_t done = 0; !is_last && out->status == SHOAL_OK;) {
        const size_t wanted = longest ? (size_t)random_below(longest + 1) : length;
        const size_t count = wanted < length - done ? wanted : length - done;
        is_last = done + count == length && (!longest || random_below(2));
        feed(decoder, done, count, is_last, out);
        done += count;
    }
    shoal_tpx3_decoder_destroy(decoder);
}

static void check_records(const record *found, const record *expected, int64_t count,
                          double tolerance) {
    for (int64_t k = 0; k < count; k++) {
        const record a = found[k], b = expected[k];
        CHECK(a.chip == b.chip && a.x == b.x && a.y == b.y && a.tot == b.tot);
        CHECK(fabs(a.time - b.time) <= tolerance);
    }
}

static void check_same(const contents *found, const contents *expected, double trigger_tolerance) {
    CHECK(found->status == expected->status);
    if (found->status != SHOAL_OK)
        return;
    CHECK(found->n_hits == expected->n_hits && found->n_triggers == expected->n_triggers);
    CHECK(found->n_damaged == expected->n_damaged);
    CHECK(strcmp(found->first_warning, expected->first_warning) == 0);
    check_records(found->hits, expected->hits, found->n_hits, 0);
    check_records(found->triggers, expected->triggers, found->n_triggers, trigger_tolerance);
}

static int64_t some_piece_length(void) {
    return 1 + (int64_t)length / (1 + random_below(40));
}

static void streams_give_what_they_were_made_of(void) {
    for (int round = 0; round < 300; round++) {
        describe_case("round %d", round);
        make_stream(round % 10 ? 300 : MAX_WORDS - 100);
        decode(NULL, 0, &whole);
        check_same(&whole, &truth, 0.01);
        decode(NULL, round % 10 == 1 ? 1 : some_piece_length(), &pieces);
        check_same(&pieces, &whole, 0);
    }
}

static void the_longest_chunks_are_held(void) {
    length = 0;
    truth.n_hits = truth.n_triggers = 0;
    for (int chunk = 0; chunk < 4; chunk++) {
        put_header(0, LONGEST_CHUNK);
        for (int word = 0; word < LONGEST_CHUNK; word++)
            put_hit(0, word);
    }
    for (int round = 0; round < 30; round++) {
        decode(NULL, some_piece_length(), &pieces);
        check_same(&pieces, &truth, 0);
    }
}

static void a_cut_stream_gives_its_whole_words(void) {
    make_stream(200);
    int64_t hits_before = truth.n_hits;
    while (--length >= 8) {
        describe_case("%zu bytes", length);
        decode(NULL, some_piece_length(), &pieces);
        const unsigned char *lost = stream + length / 8 * 8;
        const bool is_header = memcmp(lost, "TPX3", 4) == 0;
        hits_before -= length % 8 == 7 && !is_header && lost[7] >> 4 == 0xb;
        CHECK(pieces.status == SHOAL_OK && pieces.n_hits == hits_before);
        check_records(pieces.hits, truth.hits, pieces.n_hits, 0);
        char expected[64];
        (void)snprintf(expected, sizeof expected, "cut at byte %zu:", length / 8 * 8);
        CHECK(pieces.n_damaged == (length % 8 != 0 || !is_header));
        CHECK(pieces.n_damaged == 0 || strstr(pieces.first_warning, expected));
    }
}

static void mutate(void) {
    const size_t at = (size_t)random_below((int64_t)length + 1), left = length - at;
    const size_t wanted = (size_t)random_count(64) * (random_below(2) ? 8 : 1);
    const size_t count = wanted < left ? wanted : left;
    const int64_t kind = random_below(6);
    if (kind == 0 && random_below(4) == 0)
        length = at;
    else if (kind == 1) {
        memmove(stream + at, stream + at + count, left - count);
        length -= count;
    } else if (kind == 2 && length + count <= MAX_BYTES) {
        memmove(stream + at + count, stream + at, left);
        length += count;
    } else if (kind == 3 && left >= 8) {
        const size_t end = length;
        length = at;
        put_header((int)random_below(6), random_count(LONGEST_CHUNK));
        length = end;
    } else
        for (size_t k = 0; k < count; k++)
            stream[at + k] = (unsigned char)(kind == 4 ? random_bits() : 0);
}

static void mutants_are_read_alike_however_they_are_cut(void) {
    static const shoal_tpx3_place quad[] = {{3, 0, 0, 0, false},
                                            {0, 256, 0, 0, false},
                                            {2, 0, 256, 180, false},
                                            {1, 256, 256, 90, true}};
    const shoal_tpx3_options joined = {sizeof joined, COUNT_OF(quad), quad};
    int damaged = 0, refused = 0;
    for (int round = 0; round < 4000; round++) {
        describe_case("round %d", round);
        make_stream(round % 100 ? 200 : MAX_WORDS - 1000);
        for (int64_t changes = random_count(6); changes > 0; changes--)
            mutate();
        const shoal_tpx3_options *options = round % 2 ? &joined : NULL;
        decode(options, 0, &whole);
        CHECK(whole.status == SHOAL_OK || whole.status == SHOAL_ERROR_VALUE);
        decode(options, some_piece_length(), &pieces);
        check_same(&pieces, &whole, 0);
        for (int64_t k = 0; k < whole.n_hits; k++) {
            const record hit = whole.hits[k];
            CHECK(isfinite(hit.time) && (hit.x | hit.y) >= 0);
            CHECK((hit.x | hit.y) < (options ? 2 * SIDE : SIDE));
        }
        damaged += whole.n_damaged > 0;
        refused += whole.status != SHOAL_OK;
    }
    CHECK(damaged > 1000 && refused > 10);
}

static void a_clock_of_noise_does_not_overflow(void) {
    shoal_tpx3_decoder *decoder = NULL;
    CHECK_OK(shoal_tpx3_decoder_create(context, NULL, &decoder));
    length = 0;
    for (int reading = 0; reading < 10000; reading++)
        put_global_clock(0, reading % 2 ? ((int64_t)1 << 48) - 1 : 0);
    put_header(0, 1);
    put_hit(0, 0);
    whole.n_hits = whole.n_triggers = whole.n_damaged = 0;
    for (int round = 0; round < 20; round++)
        feed(decoder, 0, length, round == 19, &whole);
    CHECK(whole.n_hits == 20 && whole.hits[19].time > 0 && whole.hits[19].time < 2e18);
    shoal_tpx3_decoder_destroy(decoder);
}

static void bad_layouts_are_refused(void) {
    static const struct {
        shoal_tpx3_place second;
        const char *words;
    } cases[] = {{{256, 256, 0, 0, false}, "0 to 255"},  {{-1, 256, 0, 0, false}, "0 to 255"},
                 {{0, 256, 0, 0, false}, "two places"},  {{1, 255, -255, 0, false}, "overlap"},
                 {{1, INT32_MIN, 0, 0, false}, "-2^30"}, {{1, 256, 0, 45, false}, "rotation"},
                 {{1, 256, 0, 360, false}, "rotation"}};
    shoal_tpx3_decoder *decoder = NULL;
    for (int k = 0; k < COUNT_OF(cases); k++) {
        const shoal_tpx3_place places[] = {{0}, cases[k].second};
        const shoal_tpx3_options options = {sizeof options, 2, places};
        CHECK_FAILS(shoal_tpx3_decoder_create(context, &options, &decoder), SHOAL_ERROR_VALUE,
                    cases[k].words);
        CHECK(decoder == NULL);
    }
    const shoal_tpx3_options absent = {sizeof absent, 1, NULL}, unsized = {0};
    CHECK_FAILS(shoal_tpx3_decoder_create(context, &absent, &decoder), SHOAL_ERROR_VALUE, "places");
    CHECK_FAILS(shoal_tpx3_decoder_create(context, &unsized, &decoder), SHOAL_ERROR_VALUE, "size");
    CHECK_FAILS(shoal_tpx3_decoder_create(context, NULL, NULL), SHOAL_ERROR_VALUE, "decoder");
}

static void bad_arguments_leave_the_stream_as_it_was(void) {
    length = 0;
    truth.n_hits = truth.n_triggers = 0;
    put_header(0, 2);
    put_hit(0, 7);
    put_trigger(0, 9);
    uint8_t chip[3];
    int32_t x[3], y[6];
    uint16_t tot[3];
    double time[3];
    shoal_array own[] = {shoal_vector(chip, SHOAL_UINT8, 3), shoal_vector(x, SHOAL_INT32, 3),
                         shoal_vector(y, SHOAL_INT32, 3), shoal_vector(tot, SHOAL_UINT16, 3),
                         shoal_vector(time, SHOAL_FLOAT64, 3)};
    shoal_array few = shoal_vector(y, SHOAL_INT32, 2), spaced = own[2];
    spaced.strides[0] *= 2;
    shoal_tpx3_hits hits = {sizeof hits, own, own + 1, NULL, own + 3, own + 4};
    shoal_tpx3_info info = {.size = sizeof info};
    shoal_tpx3_decoder *decoder = NULL;
    CHECK_OK(shoal_tpx3_decoder_create(context, NULL, &decoder));
#define DECODE(which, bytes, outputs, found)                                                       \
    shoal_tpx3_decode(context, which, bytes, length, true, outputs, NULL, found)
    const struct {
        const shoal_array *y;
        shoal_status status;
        const char *words;
    } cases[] = {{NULL, SHOAL_ERROR_VALUE, "hits->y"},
                 {&few, SHOAL_ERROR_VALUE, "needs the 3"},
                 {&spaced, SHOAL_ERROR_VALUE, "packed"},
                 {own + 1, SHOAL_ERROR_VALUE, "hits->x"},
                 {own + 4, SHOAL_ERROR_TYPE, "int32"}};
    for (int k = 0; k < COUNT_OF(cases); k++) {
        hits.y = cases[k].y;
        CHECK_FAILS(DECODE(decoder, stream, &hits, &info), cases[k].status, cases[k].words);
    }
    hits.y = own + 2;
    CHECK_FAILS(DECODE(NULL, stream, &hits, &info), SHOAL_ERROR_VALUE, "decoder");
    CHECK_FAILS(DECODE(decoder, NULL, &hits, &info), SHOAL_ERROR_VALUE, "bytes");
    CHECK_FAILS(DECODE(decoder, stream, NULL, &info), SHOAL_ERROR_VALUE, "hits");
    CHECK_FAILS(DECODE(decoder, stream, &hits, NULL), SHOAL_ERROR_VALUE, "info");
    CHECK_OK(DECODE(decoder, stream, &hits, &info));
    CHECK(info.n_hits == 1 && info.n_triggers == 1 && time[0] == truth.hits[0].time);
    CHECK_FAILS(DECODE(decoder, stream, &hits, &info), SHOAL_ERROR_VALUE, "has ended");
    shoal_tpx3_decoder_destroy(decoder);
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(streams_give_what_they_were_made_of),
                                 TEST(the_longest_chunks_are_held),
                                 TEST(a_cut_stream_gives_its_whole_words),
                                 TEST(mutants_are_read_alike_however_they_are_cut),
                                 TEST(a_clock_of_noise_does_not_overflow),
                                 TEST(bad_layouts_are_refused),
                                 TEST(bad_arguments_leave_the_stream_as_it_was)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
