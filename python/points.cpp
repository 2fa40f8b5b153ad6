// shoal._native: clustering points, choosing eps and describing clusters.
#include "points.h"

#include "ranks/link.h"

namespace {

// With `neighbors`, `input` is a graph's offsets. With `link`, it is this rank's share.
nb::tuple dbscan(Context &self, const any_array &input, const optional_array &neighbors,
                 const optional_array &weights, const any_array &labels, const any_array &core,
                 const space_fields &fields, double eps, int64_t min_samples,
                 int64_t min_cluster_size, const callback &progress,
                 const std::optional<nb::capsule> &link) {
    const View in(input), neighbors_view(neighbors), weights_view(weights), labels_view(labels),
        core_view(core);
    const Space space(fields);
    shoal_dbscan_options options;
    shoal_dbscan_options_init(&options, sizeof options);
    options.eps = eps;
    options.min_samples = min_samples;
    options.min_cluster_size = min_cluster_size;
    options.core = core_view;
    options.space = space;
    options.weights = weights_view;
    auto info = sized<shoal_dbscan_info>();
    const auto *ranks = static_cast<const rank_link *>(link ? link->data() : nullptr);
    self.run(progress, [&] {
        if (ranks)
            return shoal_private_dbscan_ranks(self.get(), ranks, in, &options, labels_view, &info);
        return neighbors ? shoal_dbscan_graph(self.get(), in, neighbors_view, &options, labels_view,
                                              &info)
                         : shoal_dbscan(self.get(), in, &options, labels_view, &info);
    });
    return nb::make_tuple(info.n_clusters, name_of(info.device));
}

void predict(Context &self, const points_or_index &searched, const any_array &labels,
             const any_array &core, const any_array &queries, const any_array &predicted,
             const space_fields &fields, double eps, const callback &progress) {
    const Source source(searched);
    const View labels_view(labels), core_view(core), queries_view(queries),
        predicted_view(predicted);
    const Space space(fields);
    shoal_predict_options options;
    shoal_predict_options_init(&options, sizeof options);
    options.eps = eps;
    options.space = space;
    self.run(progress, [&] {
        return source.call(shoal_predict, shoal_index_predict, self, labels_view, core_view,
                           queries_view, &options, predicted_view);
    });
}

shoal_k_options k_options(int64_t k, const Space &space) {
    shoal_k_options options;
    shoal_k_options_init(&options, sizeof options);
    options.k = k;
    options.space = space;
    return options;
}

void k_distances(Context &self, const any_array &points, const any_array &distances,
                 const space_fields &fields, int64_t k, const callback &progress) {
    const View points_view(points), distances_view(distances);
    const Space space(fields);
    const shoal_k_options options = k_options(k, space);
    self.run(progress,
             [&] { return shoal_k_distances(self.get(), points_view, &options, distances_view); });
}

std::tuple<double, std::vector<double>, std::string>
suggest_eps(Context &self, const any_array &points, const space_fields &fields, int64_t k,
            const callback &progress) {
    std::vector<double> curve(SHOAL_EPS_SAMPLE);
    const shoal_array curve_view = shoal_vector(curve.data(), SHOAL_FLOAT64, SHOAL_EPS_SAMPLE);
    const View points_view(points);
    const Space space(fields);
    const shoal_k_options options = k_options(k, space);
    auto info = sized<shoal_eps_info>();
    self.run(progress, [&] {
        return shoal_suggest_eps(self.get(), points_view, &options, &curve_view, &info);
    });
    curve.resize(static_cast<size_t>(info.n_sampled));
    return {info.eps, std::move(curve), name_of(info.device)};
}

// The columns that were asked for, by name.
nb::dict summarize(Context &self, const any_array &points, const any_array &labels,
                   const optional_array &weights, const space_fields &fields,
                   const std::vector<any_array> &values, bool oriented, bool members,
                   const callback &progress) {
    const View points_view(points), labels_view(labels), weights_view(weights);
    const Space space(fields);
    std::vector<shoal_array> value_views(values.size());
    std::transform(values.begin(), values.end(), value_views.begin(), view_of);
    shoal_summary_options options;
    shoal_summary_options_init(&options, sizeof options);
    options.space = space;
    options.weights = weights_view;
    options.values = value_views.data();
    options.n_values = static_cast<int64_t>(value_views.size());
    options.oriented = oriented;
    options.members = members;
    auto made = sized<shoal_summary>();
    const std::unique_ptr<shoal_summary, void (*)(shoal_summary *)> owner(&made,
                                                                          shoal_summary_release);
    self.run(progress, [&] {
        return shoal_summarize(self.get(), points_view, labels_view, &options, &made);
    });
    const std::pair<const char *, shoal_buffer **> named[] = {
        {"cluster", &made.cluster},       {"size", &made.sizes},
        {"weight", &made.weight},         {"centroid", &made.centroid},
        {"lower", &made.lower},           {"upper", &made.upper},
        {"radius", &made.radius},         {"representative", &made.representative},
        {"value_sums", &made.value_sums}, {"value_means", &made.value_means},
        {"value_stds", &made.value_stds}, {"axes", &made.axes},
        {"box_centre", &made.box_centre}, {"extents", &made.extents},
        {"offsets", &made.offsets},       {"members", &made.members},
    };
    nb::dict columns;
    for (const auto &[name, column] : named)
        if (*column)
            columns[name] = Buffer(std::exchange(*column, nullptr));
    return columns;
}

} // namespace

void bind_points(nb::class_<Context> &context) {
    context.def("dbscan", dbscan)
        .def("predict", predict)
        .def("k_distances", k_distances)
        .def("suggest_eps", suggest_eps)
        .def("summarize", summarize);
}
