/* Removing unused nodes and cutting edges, against plain loops. */
#include <math.h>

#include "graph/graph_support.h"

enum { MAX_FEATURES = 20 };

typedef struct feature_set {
    shoal_array original[MAX_FEATURES], given[MAX_FEATURES], kept[MAX_FEATURES];
    shoal_features features;
} feature_set;

static shoal_array random_bytes(int64_t rows, int64_t columns, shoal_dtype dtype) {
    shoal_array made = shoal_matrix(NULL, dtype, rows, columns);
    unsigned char *bytes = made.data = temporary((size_t)rows, (size_t)made.strides[0]);
    for (int64_t k = 0; k < rows * made.strides[0]; k++)
        bytes[k] = (unsigned char)random_bits();
    return made;
}

/* The same memory, read column by column. */
static shoal_array by_columns(shoal_array matrix) {
    matrix.strides[0] = matrix.strides[1];
    matrix.strides[1] *= matrix.shape[0];
    return matrix;
}

/* Twelve columns as 3 x 4. */
static void split_columns(shoal_array *array) {
    array->rank = 3;
    array->shape[1] = 3;
    array->shape[2] = 4;
    array->strides[2] = array->strides[1];
    array->strides[1] *= 4;
}

/* Of many widths and layouts; some stay on the host. */
static void make_features(feature_set *set, int count, int64_t rows, int64_t room) {
    static const shoal_dtype dtypes[] = {SHOAL_UINT8, SHOAL_INT16, SHOAL_FLOAT32, SHOAL_UINT64,
                                         SHOAL_COMPLEX128};
    static const int64_t widths[] = {0, 1, 2, 3, 4, 12, 70};
    for (int k = 0; k < count; k++) {
        const int64_t width = PICK(widths);
        const shoal_array bytes = random_bytes(rows, width, PICK(dtypes));
        const shoal_array like = shoal_matrix(NULL, bytes.dtype, room, width);
        const bool stays = random_below(4) == 0;
        set->given[k] = stays ? bytes : *upload(bytes);
        set->kept[k] = stays ? *download(poisoned(like)) : *poisoned(like);
        if (random_below(3) == 0)
            set->given[k] = by_columns(set->given[k]);
        if (width == 12 && random_below(2)) {
            split_columns(&set->given[k]);
            split_columns(&set->kept[k]);
        }
        set->original[k] = *download(&set->given[k]);
    }
    set->features = (shoal_features){sizeof set->features, count, set->given, set->kept};
}

static void check_features(const feature_set *set, const int64_t *rows, int64_t kept) {
    for (int k = 0; k < set->features.count; k++) {
        const shoal_array *found = download(&set->kept[k]);
        const int64_t bytes = found->strides[0];
        for (int64_t row = 0; row < kept; row++)
            CHECK(memcmp((char *)found->data + row * bytes,
                         (char *)set->original[k].data + rows[row] * bytes, (size_t)bytes) == 0);
        for (int64_t byte = kept * bytes; byte < found->shape[0] * bytes; byte++)
            CHECK(((unsigned char *)found->data)[byte] == POISON);
    }
}

static graph graph_of_round(int round) {
    static const double edges_per_node[] = {0, 0.1, 0.4, 3};
    const int64_t nodes = 1 + random_below(round % 3 ? 9000 : 70);
    CHECK_OK(shoal_context_set_threads(context, 1 + round % 3));
    describe_case("round %d", round);
    return random_graph((int64_t)((double)nodes * PICK(edges_per_node)), nodes);
}

static int features_of_round(int round) {
    return round % 20 == 19 ? MAX_FEATURES : round % 4;
}

static void unused_nodes_go(void) {
    for (int round = 0; round < 120; round++) {
        const graph given = graph_of_round(round);
        if (!case_is_due())
            continue;
        int64_t *new_id = temporary((size_t)given.nodes, sizeof *new_id);
        int64_t *old_id = temporary((size_t)given.nodes, sizeof *old_id), used = 0;
        for (int64_t k = 0; k < 2 * given.edges; k++)
            new_id[given.ids[k]] = 1;
        for (int64_t node = 0; node < given.nodes; node++)
            if (new_id[node])
                old_id[new_id[node] = used++] = node;

        const shoal_dtype dtype = round % 2 ? SHOAL_INT32 : SHOAL_INT64;
        const int64_t room = used + random_below(3);
        const shoal_array *edges = upload_edges(&given, dtype);
        const shoal_array *new_edges = random_below(2) ? edges : poisoned(*edges);
        const shoal_array *kept = poisoned(shoal_vector(NULL, dtype, room));
        feature_set set;
        make_features(&set, features_of_round(round), given.nodes, room);
        shoal_kept_info info = {.size = sizeof info};
        CHECK_OK(shoal_remove_unused_nodes(context, edges, given.nodes, new_edges, kept,
                                           &set.features, &info));
        CHECK(info.n_kept == used && info.device.type == device.type);
        new_edges = download(new_edges);
        kept = download(kept);
        for (int64_t k = 0; k < 2 * given.edges; k++)
            CHECK(id_at(new_edges, k % 2 * given.edges + k / 2) == new_id[given.ids[k]]);
        for (int64_t k = 0; k < room; k++)
            CHECK(k < used ? id_at(kept, k) == old_id[k] : (uint8_t)id_at(kept, k) == POISON);
        check_features(&set, old_id, used);
    }
}

static void low_scores_go(void) {
    static const double values[] = {NAN, -INFINITY, -1, 0, 0.1F, 0.1, 0.5, 1, INFINITY};
    for (int round = 0; round < 120; round++) {
        const graph given = graph_of_round(round);
        if (!case_is_due())
            continue;
        const bool narrow = round % 2;
        const double cut = values[1 + random_below(COUNT_OF(values) - 1)];
        double *wide_scores = temporary((size_t)given.edges, sizeof *wide_scores);
        float *narrow_scores = temporary((size_t)given.edges, sizeof *narrow_scores);
        int64_t *rows = temporary((size_t)given.edges, sizeof *rows), passed = 0;
        for (int64_t edge = 0; edge < given.edges; edge++) {
            narrow_scores[edge] = (float)(wide_scores[edge] = PICK(values));
            if (narrow ? narrow_scores[edge] > (float)cut : wide_scores[edge] > cut)
                rows[passed++] = edge;
        }

        const shoal_array *edges = upload_edges(&given, round % 4 < 2 ? SHOAL_INT32 : SHOAL_INT64);
        const shoal_array *scores =
            upload(narrow ? shoal_vector(narrow_scores, SHOAL_FLOAT32, given.edges)
                          : shoal_vector(wide_scores, SHOAL_FLOAT64, given.edges));
        shoal_kept_info info = {.size = sizeof info};
        CHECK_OK(shoal_cut_edges(context, edges, scores, cut, NULL, NULL, NULL, &info));
        CHECK(info.n_kept == passed);

        const int64_t room = passed + random_below(3);
        const shoal_array *kept_edges = poisoned(shoal_matrix(NULL, edges->dtype, 2, room));
        const shoal_array *kept_scores = poisoned(shoal_vector(NULL, scores->dtype, room));
        if (round % 5 == 0)
            kept_edges = download(kept_edges);
        feature_set set;
        make_features(&set, features_of_round(round), given.edges, room);
        CHECK_OK(shoal_cut_edges(context, edges, scores, cut, kept_edges, kept_scores,
                                 &set.features, &info));
        CHECK(info.n_kept == passed);
        kept_edges = download(kept_edges);
        const void *found = download(kept_scores)->data;
        for (int64_t k = 0; k < passed; k++) {
            CHECK(id_at(kept_edges, k) == given.ids[2 * rows[k]]);
            CHECK(id_at(kept_edges, room + k) == given.ids[2 * rows[k] + 1]);
            CHECK(narrow ? ((const float *)found)[k] == narrow_scores[rows[k]]
                         : ((const double *)found)[k] == wide_scores[rows[k]]);
        }
        check_features(&set, rows, passed);
    }
}

static void a_refused_removal_changes_nothing(void) {
    const graph given = random_graph(5000, 100);
    const shoal_array *kept = poisoned(shoal_vector(NULL, SHOAL_INT64, 100));
    const shoal_array *few = poisoned(shoal_vector(NULL, SHOAL_INT64, 7));
    for (int bad = 0; bad < 2; bad++) {
        if (bad)
            given.ids[2 * 4321 + 1] = 1000;
        const shoal_array *edges = upload_edges(&given, SHOAL_INT64);
        CHECK_FAILS(
            shoal_remove_unused_nodes(context, edges, 1000, edges, bad ? kept : few, NULL, NULL),
            SHOAL_ERROR_VALUE,
            bad ? "edge 4321 has" : "nodes are kept, but the outputs have room for 7");
        edges = download(edges);
        for (int64_t k = 0; k < 2 * given.edges; k++)
            CHECK(id_at(edges, k % 2 * given.edges + k / 2) == given.ids[k]);
        CHECK(*(uint8_t *)download(bad ? kept : few)->data == POISON);
    }
}

static void bad_arguments(void) {
    const graph given = random_graph(50, 10);
    const shoal_array *edges = upload_edges(&given, SHOAL_INT32), *out = poisoned(*edges);
    const shoal_array *scores = poisoned(shoal_vector(NULL, SHOAL_FLOAT32, 50));
    const shoal_array *narrow = poisoned(shoal_matrix(NULL, SHOAL_INT32, 2, 49));
    CHECK_FAILS(shoal_cut_edges(context, edges, scores, 0, narrow, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "50 edges are kept");
    CHECK_FAILS(shoal_cut_edges(context, edges, scores, NAN, out, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "cut is NaN");
    CHECK_FAILS(shoal_cut_edges(context, edges, scores, 0, edges, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "kept_edges overlaps edges");
    CHECK_FAILS(shoal_cut_edges(context, narrow, scores, 0, NULL, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "scores has shape (50); it must have (49)");
    CHECK_FAILS(shoal_remove_unused_nodes(context, edges, -1, out, NULL, NULL, NULL),
                SHOAL_ERROR_VALUE, "n_nodes is -1");
    const shoal_features onto_itself = {sizeof onto_itself, 1, scores, scores};
    CHECK_FAILS(shoal_remove_unused_nodes(context, edges, 10, out, NULL, &onto_itself, NULL),
                SHOAL_ERROR_VALUE, "feature 0 has shape (50); it must have 10 rows");
    CHECK_FAILS(shoal_remove_unused_nodes(context, edges, 50, out, NULL, &onto_itself, NULL),
                SHOAL_ERROR_VALUE, "kept feature 0 overlaps");
    given.ids[2 * 17] = -1;
    CHECK_FAILS(shoal_cut_edges(context, upload_edges(&given, SHOAL_INT32), scores, 0, out, NULL,
                                NULL, NULL),
                SHOAL_ERROR_VALUE, "edge 17 has");
}

int main(int argc, char **argv) {
    static const test tests[] = {TEST(unused_nodes_go), TEST(low_scores_go),
                                 TEST(a_refused_removal_changes_nothing), TEST(bad_arguments)};
    return run_tests(argc, argv, tests, COUNT_OF(tests));
}
