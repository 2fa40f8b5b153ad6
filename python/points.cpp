// shoal._native: the calls on points, and on graphs in compressed rows.
#include "binding.h"

namespace {

// With `neighbors`, `input` is a graph's offsets.
nb::tuple dbscan(Context &self, const any_array &input, const optional_array &neighbors,
                 const any_array &labels, const any_array &core, double eps, int64_t min_samples,
                 int64_t min_cluster_size, const callback &progress) {
    const View in(input), neighbors_view(neighbors), labels_view(labels), core_view(core);
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = eps;
    options.min_samples = min_samples;
    options.min_cluster_size = min_cluster_size;
    options.core = core_view;
    auto info = sized<shoal_dbscan_info>();
    self.run(progress, [&] {
        return neighbors ? shoal_dbscan_graph(self.get(), in, neighbors_view, &options, labels_view,
                                              &info)
                         : shoal_dbscan(self.get(), in, &options, labels_view, &info);
    });
    return nb::make_tuple(info.n_clusters, name_of(info.device));
}

nb::tuple radius_graph(Context &self, const any_array &points, const optional_array &queries,
                       const any_array &offsets, double radius, int64_t max_neighbors,
                       bool include_self, bool with_distances, const callback &progress) {
    const View points_view(points), queries_view(queries), offsets_view(offsets);
    shoal_radius_options options;
    shoal_radius_options_init(&options, sizeof options);
    options.radius = radius;
    options.queries = queries_view;
    options.max_neighbors = max_neighbors;
    options.include_self = include_self;
    auto info = sized<shoal_radius_info>();
    Buffer neighbors(nullptr), distances(nullptr); // own the results even if the callback raises
    self.run(progress, [&] {
        shoal_buffer *made[2] = {};
        const shoal_status status =
            shoal_radius_graph(self.get(), points_view, &options, offsets_view, &made[0],
                               with_distances ? &made[1] : nullptr, &info);
        neighbors = Buffer(made[0]);
        distances = Buffer(made[1]);
        return status;
    });
    return nb::make_tuple(std::move(neighbors),
                          with_distances ? nb::cast(std::move(distances)) : nb::none(),
                          name_of(info.device));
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

void bind_points(nb::class_<Context> &context) {
    context.def("dbscan", dbscan).def("radius_graph", radius_graph).def("graph_edges", graph_edges);
}
