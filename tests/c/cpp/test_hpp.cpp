// shoal.hpp: what its views describe, what its calls give, and what its owners free.
// tests/python/test_cpp.py has Eigen, and what must not compile.
#include <shoal.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

shoal_device device = shoal::cpu;

void check(bool holds, const char *condition, int line) {
    if (!holds)
        throw std::logic_error("line " + std::to_string(line) + ": " + condition);
}

template <typename Call> bool fails(shoal_status status, const char *words, Call call) {
    try {
        call();
    } catch (const shoal::Error &error) {
        return error.status() == status &&
               std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

template <typename T, int Rank>
bool holds(shoal::Context &context, const shoal::Array<T, Rank> &array,
           std::initializer_list<std::common_type_t<T>> expected) {
    const auto copy = array.to(context, shoal::cpu);
    return array.device().type == device.type &&
           std::equal(copy.begin(), copy.end(), expected.begin(), expected.end());
}

// Whether the library, going by the view alone, reads these rows.
bool shows(shoal::Input view, int64_t rows, std::initializer_list<float> expected) {
    shoal::Context context("cpu");
    std::vector<float> read(expected.size());
    shoal::copy(context, view,
                shoal::matrix(read.data(), rows, static_cast<int64_t>(read.size()) / rows));
    return std::equal(read.begin(), read.end(), expected.begin());
}

// As in PCL, the coordinates are padded to 16 bytes and lie in a base.
struct alignas(16) Place {
    float x, y, z, padding;
};
struct Point : Place {
    float intensity;
    int32_t label;
};

const std::array<float, 2> plane[] = {{0, 0}, {0, 1}, {1, 1}, {8, 8}, {8, 9}, {30, 0}};

shoal::Array<float, 2> plane_on_device(shoal::Context &context) {
    shoal::Array<float, 2> points(context, {6, 2}, device);
    shoal::copy(context, plane, points);
    return points;
}

static_assert(shoal::dtype_of<const bool>() == SHOAL_BOOL);
static_assert(shoal::dtype_of<int8_t>() == SHOAL_INT8 && shoal::dtype_of<uint8_t>() == SHOAL_UINT8);
static_assert(shoal::dtype_of<int16_t>() == SHOAL_INT16);
static_assert(shoal::dtype_of<uint16_t>() == SHOAL_UINT16);
static_assert(shoal::dtype_of<int>() == SHOAL_INT32 && shoal::dtype_of<unsigned>() == SHOAL_UINT32);
static_assert(shoal::dtype_of<long long>() == SHOAL_INT64);
static_assert(shoal::dtype_of<uint64_t>() == SHOAL_UINT64);
static_assert(shoal::dtype_of<std::complex<float>>() == SHOAL_COMPLEX64);
static_assert(shoal::dtype_of<std::complex<double>>() == SHOAL_COMPLEX128);

void views_show_their_containers() {
    const float nested[2][3] = {{1, 2, 3}, {4, 5, 6}};
    CHECK(shows(nested, 2, {1, 2, 3, 4, 5, 6}));
    CHECK(shows(shoal::view(nested).transposed(), 3, {1, 4, 2, 5, 3, 6}));
    CHECK(shows(std::vector<std::array<float, 2>>{{1, 2}, {3, 4}, {5, 6}}, 3, {1, 2, 3, 4, 5, 6}));

    const std::vector<Point> cloud = {{{1, 2, 3, -1}, 4, 0}, {{5, 6, 7, -1}, 8, 0}};
    CHECK(shows(cloud, 2, {1, 2, 3, 5, 6, 7}));
    CHECK(shows(shoal::fields(cloud, &Point::z, &Point::x), 2, {3, 1, 7, 5}));
    CHECK(shows(shoal::fields(cloud, &Point::x, &Point::z, &Point::intensity), 2,
                {1, 3, 4, 5, 7, 8}));
    CHECK(fails(SHOAL_ERROR_VALUE, "evenly",
                [&] { shoal::fields(cloud, &Point::x, &Point::y, &Point::intensity); }));

    struct Backwards {
        char flag;
        float y, x;
    };
    const Backwards flat[] = {{'a', 2, 1}, {'b', 4, 3}};
    CHECK(shows(flat, 2, {1, 2, 3, 4}));
}

void a_cloud_takes_its_labels() {
    std::vector<Point> cloud;
    shoal::Context context(device);
    CHECK(shoal::dbscan(context, cloud, {1, 2}).labels.size() == 0);
    for (const auto [x, y] : plane)
        cloud.push_back({{x, 0, y, NAN}, x > 20 ? 2.F : 1.F, 99});
    const auto weights = shoal::field(cloud, &Point::intensity);
    shoal::DbscanOptions options(1, 2);
    options.weights = weights;
    CHECK(shoal::dbscan(context, cloud, options, shoal::field(cloud, &Point::label)).n_clusters ==
          3);
    const int32_t expected[] = {0, 0, 0, 1, 1, 2};
    for (size_t k = 0; k < cloud.size(); k++)
        CHECK(cloud[k].label == expected[k] && cloud[k].x == plane[k][0]);
}

void clusters_lie_beside_their_points() {
    shoal::Context context(device);
    const auto points = plane_on_device(context);
    shoal::Array<bool> core(context, {6}, device);
    shoal::DbscanOptions options(1, 3);
    options.core = core;
    const shoal::Clustering found = shoal::dbscan(context, points, options);
    CHECK(found.n_clusters == 1 && holds(context, found.labels, {0, 0, 0, -1, -1, -1}));
    CHECK(holds(context, core, {false, true, false, false, false, false}));
    CHECK(fails(SHOAL_ERROR_VALUE, "on a GPU", [&] { found.labels.begin(); }) ==
          (device.type == SHOAL_DEVICE_CUDA));

    const shoal::HdbscanClustering mixed = shoal::hdbscan(context, points, 2);
    CHECK(mixed.n_clusters == 2 && holds(context, mixed.labels, {0, 0, 0, 1, 1, -1}));
    CHECK(holds(context, mixed.hierarchy.cut(context, 12).labels, {0, 0, 0, 0, 0, -1}));
    CHECK(mixed.hierarchy.select(context, 3).n_clusters == 0);

    shoal::SummaryOptions wanted;
    wanted.members = true;
    const shoal::Summary table = shoal::summarize(context, points, mixed.labels, wanted);
    CHECK(table.n_clusters == 2 && holds(context, table.sizes, {3, 2}));
    CHECK(holds(context, table.lower, {0, 0, 8, 8}) && holds(context, table.upper, {1, 1, 8, 9}));
    CHECK(holds(context, table.members, {0, 1, 2, 3, 4}) && table.axes.size() == 0);

    const int64_t pairs[2][2] = {{0, 3}, {3, 1}};
    shoal::Array<int64_t, 2> edges(context, {2, 2}, device);
    shoal::copy(context, pairs, edges);
    CHECK(holds(context, shoal::connected_components(context, edges, 5).labels, {0, 0, 1, 0, 2}));
}

void neighbours_are_found() {
    shoal::Context context(device);
    const auto points = plane_on_device(context);
    CHECK(holds(context, shoal::knn(context, points, 1).indices, {1, 0, 1, 4, 3, 3}));
    const shoal::RadiusGraph graph = shoal::radius_graph(context, points, 1);
    CHECK(holds(context, graph.offsets, {0, 1, 3, 4, 5, 6, 6}));
    CHECK(holds(context, graph.neighbors, {1, 0, 2, 1, 4, 3}) && graph.distances.size() == 0);

    const shoal::Index index(context, points);
    const auto first = shoal::matrix(points.data(), 1, 2, device);
    const shoal::Neighbors nearest = index.knn(context, first, 2);
    CHECK(holds(context, nearest.indices, {0, 1}) && holds(context, nearest.distances, {0, 1}));
    CHECK(holds(context, index.radius_graph(context, first, 1, true).distances, {0, 1}));
    CHECK(fails(SHOAL_ERROR_VALUE, "k is -1", [&] { index.knn(context, first, -1); }));
}

void any_function_can_be_called() {
    shoal::Context context(device);
    const std::vector<int16_t> values = {1, 2, 3};
    std::vector<int32_t> sums(3);
    auto options = shoal::defaults(shoal_scan_options_init);
    options.reverse = true;
    context.call(shoal_scan, shoal::view(values), &options, shoal::view(sums));
    CHECK(sums == std::vector<int32_t>{6, 5, 3});

    const auto index = context.create<shoal_index>(shoal_index_create, shoal::view(plane), nullptr);
    const shoal::RadiusOptions radius(1);
    std::array<int32_t, 6> degrees = {};
    context.call(shoal_index_radius_degrees, index, &radius, shoal::view(degrees), nullptr);
    CHECK(degrees == std::array<int32_t, 6>{1, 2, 1, 1, 1, 0});
}

void failures_are_thrown() {
    shoal::Context context(device);
    std::vector<int32_t> too_few(5);
    CHECK(fails(SHOAL_ERROR_VALUE, "eps", [&] { shoal::dbscan(context, plane, -1); }));
    CHECK(fails(SHOAL_ERROR_VALUE, "labels", [&] { shoal::dbscan(context, plane, 1, too_few); }));
    CHECK(fails(SHOAL_ERROR_VALUE, "'gpu'", [] { shoal::Context("gpu"); }));
    CHECK(fails(SHOAL_ERROR_DEVICE, "cuda:99", [] { shoal::Context(shoal::cuda(99)); }));
    CHECK(fails(SHOAL_ERROR_VALUE, "empty", [&] { shoal::Hierarchy().cut(context, 1); }));
    CHECK(fails(SHOAL_ERROR_TYPE, "dtype", [&] {
        shoal::Array<double, 2>(
            context.create<shoal_buffer>(shoal_buffer_create, shoal::view(plane)));
    }));

    context.set_progress([](const char *, double) { return false; });
    CHECK(fails(SHOAL_ERROR_CANCELLED, "cancelled", [&] { shoal::dbscan(context, plane, 1); }));
    context.set_progress(
        [](const char *, double) -> bool { throw shoal::Error(SHOAL_OK, "the program's own"); });
    shoal::Context moved = std::move(context);
    CHECK(fails(SHOAL_OK, "program's own", [&] { shoal::dbscan(moved, plane, 1); }));
    moved.set_progress(nullptr);
    CHECK(shoal::dbscan(moved, plane, {1, 2}).n_clusters == 2);
}

void owners_free_what_they_hold() {
    static constexpr std::align_val_t alignment{64};
    int held = 0;
    auto counting = shoal::sized<shoal_stream_allocator>();
    counting.user = &held;
    counting.allocate = [](void *user, shoal_device, size_t bytes, void *) {
        ++*static_cast<int *>(user);
        return operator new(bytes, alignment, std::nothrow);
    };
    counting.release = [](void *user, shoal_device, void *memory, size_t, void *) {
        --*static_cast<int *>(user);
        operator delete(memory, alignment);
    };
    shoal::Array<int32_t> kept;
    {
        shoal::Context context(shoal::cpu);
        context.set_allocator(counting);
        auto found = shoal::hdbscan(context, plane, 2);
        const auto table = shoal::summarize(context, plane, found.labels);
        const auto graph = shoal::Index(context, plane).radius_graph(context, plane, 1, true);
        CHECK(fails(SHOAL_ERROR_VALUE, "radius", [&] { shoal::radius_graph(context, plane, -1); }));
        kept = std::move(found.labels);
    }
    CHECK(held == 1 && kept[3] == 1);
    kept = {};
    CHECK(held == 0);
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 2 || shoal_device_parse(argv[1], &device) != SHOAL_OK)
        return EXIT_FAILURE;
    try {
        views_show_their_containers();
        a_cloud_takes_its_labels();
        clusters_lie_beside_their_points();
        neighbours_are_found();
        any_function_can_be_called();
        failures_are_thrown();
        owners_free_what_they_hold();
    } catch (const std::exception &error) {
        std::puts(error.what());
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
