// shoal._native: nearest neighbours, radius graphs and indexes.
#include "points.h"

namespace {

shoal_index_info describe(const Index &index) {
    auto info = sized<shoal_index_info>();
    if (shoal_index_describe(index.built.get(), &info) != SHOAL_OK)
        throw std::runtime_error("the index cannot be described");
    return info;
}

// The index, its device and its bytes.
nb::tuple create_index(Context &self, const any_array &points, const space_fields &fields,
                       const callback &progress) {
    const View points_view(points);
    const Space space(fields);
    Index index; // owns the result even if the callback raises
    self.run(progress, [&] {
        shoal_index *made = nullptr;
        const shoal_status status = shoal_index_create(self.get(), points_view, space, &made);
        index.built = {made, shoal_index_destroy};
        return status;
    });
    const shoal_index_info info = describe(index);
    return nb::make_tuple(std::move(index), name_of(info.points->device), info.bytes);
}

Buffer copy_to_host(Context &self, const shoal_array *array) {
    shoal_array like = *array;
    like.device = {SHOAL_DEVICE_CPU, 0};
    shoal_buffer *made = nullptr;
    self.check(shoal_buffer_create(self.get(), &like, &made));
    Buffer copy(made);
    self.run({}, [&] { return shoal_copy(self.get(), array, shoal_buffer_array(made)); });
    return copy;
}

nb::tuple index_contents(Context &self, const Index &index) {
    const shoal_index_info info = describe(index);
    return nb::make_tuple(copy_to_host(self, info.points),
                          info.groups ? nb::cast(copy_to_host(self, info.groups)) : nb::none());
}

std::string knn(Context &self, const points_or_index &searched, const optional_array &queries,
                const space_fields &fields, const any_array &indices, const any_array &distances,
                int64_t k, bool include_self, const callback &progress) {
    const Source source(searched);
    const View queries_view(queries), indices_view(indices), distances_view(distances);
    const Space space(fields);
    shoal_knn_options options;
    shoal_knn_options_init(&options, sizeof options);
    options.k = k;
    options.queries = queries_view;
    options.space = space;
    options.include_self = include_self;
    auto info = sized<shoal_knn_info>();
    self.run(progress, [&] {
        return source.call(shoal_knn, shoal_index_knn, self, &options, indices_view, distances_view,
                           &info);
    });
    return name_of(info.device);
}

shoal_radius_options radius_options(const View &queries, const Space &space, double radius,
                                    bool include_self) {
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = radius;
    options.space = space;
    options.queries = queries;
    options.include_self = include_self;
    return options;
}

nb::tuple radius_graph(Context &self, const points_or_index &searched,
                       const optional_array &queries, const space_fields &fields,
                       const any_array &offsets, double radius, int64_t max_neighbors,
                       bool include_self, bool with_distances, const callback &progress) {
    const Source source(searched);
    const View queries_view(queries), offsets_view(offsets);
    const Space space(fields);
    shoal_radius_options options = radius_options(queries_view, space, radius, include_self);
    options.max_neighbors = max_neighbors;
    auto info = sized<shoal_radius_info>();
    Buffer neighbors(nullptr), distances(nullptr); // own the results even if the callback raises
    self.run(progress, [&] {
        shoal_buffer *made[2] = {};
        const shoal_status status =
            source.call(shoal_radius_graph, shoal_index_radius_graph, self, &options, offsets_view,
                        &made[0], with_distances ? &made[1] : nullptr, &info);
        neighbors = Buffer(made[0]);
        distances = Buffer(made[1]);
        return status;
    });
    return nb::make_tuple(std::move(neighbors),
                          with_distances ? nb::cast(std::move(distances)) : nb::none(),
                          name_of(info.device));
}

void radius_degrees(Context &self, const points_or_index &searched, const optional_array &queries,
                    const space_fields &fields, const any_array &degrees, double radius,
                    bool include_self, const callback &progress) {
    const Source source(searched);
    const View queries_view(queries), degrees_view(degrees);
    const Space space(fields);
    const shoal_radius_options options = radius_options(queries_view, space, radius, include_self);
    self.run(progress, [&] {
        return source.call(shoal_radius_degrees, shoal_index_radius_degrees, self, &options,
                           degrees_view, nullptr);
    });
}

Buffer graph_edges(Context &self, const any_array &offsets, const any_array &neighbors,
                   bool each_pair_once) {
    const View offsets_view(offsets), neighbors_view(neighbors);
    shoal_buffer *edges = nullptr;
    self.run({}, [&] {
        return shoal_graph_edges(self.get(), offsets_view, neighbors_view, each_pair_once, &edges);
    });
    return Buffer(edges);
}

} // namespace

void bind_neighbors(nb::module_ &module, nb::class_<Context> &context) {
    const nb::class_<Index> opaque(module, "Index");
    context.def("create_index", create_index)
        .def("index_contents", index_contents)
        .def("knn", knn)
        .def("radius_graph", radius_graph)
        .def("radius_degrees", radius_degrees)
        .def("graph_edges", graph_edges);
}
