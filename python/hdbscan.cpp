// shoal._native: HDBSCAN and its hierarchies.
#include "points.h"

#include <nanobind/stl/array.h>

namespace {

struct Hierarchy {
    std::shared_ptr<shoal_hierarchy> built;
};

// min_cluster_size, max_cluster_size, epsilon, method and allow_single_cluster.
using selection_fields = std::tuple<int64_t, int64_t, double, int, bool>;
// Labels, probabilities, outlier scores, core distances and limits.
using output_fields = std::array<any_array, 5>;

class Selection {
  public:
    Selection(const selection_fields &fields, const output_fields &outputs) {
        std::transform(outputs.begin(), outputs.end(), views_.begin(), view_of);
        shoal_hdbscan_options_init(&options, sizeof options);
        int method = 0;
        std::tie(options.min_cluster_size, options.max_cluster_size, options.epsilon, method,
                 options.allow_single_cluster) = fields;
        options.method = static_cast<shoal_selection>(method);
        options.probabilities = &views_[1];
        options.outlier_scores = &views_[2];
        options.core_distances = &views_[3];
        options.limits = &views_[4];
    }

    [[nodiscard]] const shoal_array *labels() const {
        return views_.data();
    }

    shoal_hdbscan_options options = {};
    shoal_hdbscan_info info = sized<shoal_hdbscan_info>();

  private:
    std::array<shoal_array, std::tuple_size_v<output_fields>> views_ = {};
};

// The hierarchy, its device and its bytes.
template <typename Make>
nb::tuple make_hierarchy(Context &self, const callback &progress, Make make) {
    Hierarchy hierarchy; // owns the result even if the callback raises
    self.run(progress, [&] {
        shoal_hierarchy *made = nullptr;
        const shoal_status status = make(&made);
        hierarchy.built = {made, shoal_hierarchy_destroy};
        return status;
    });
    auto info = sized<shoal_hierarchy_info>();
    self.check(shoal_hierarchy_describe(hierarchy.built.get(), &info));
    return nb::make_tuple(std::move(hierarchy), name_of(info.device), info.bytes);
}

nb::tuple hdbscan(Context &self, const any_array &points, const space_fields &fields,
                  int64_t min_samples, const selection_fields &settings,
                  const output_fields &outputs, const callback &progress) {
    const View points_view(points);
    const Space space(fields);
    Selection call(settings, outputs);
    call.options.min_samples = min_samples;
    call.options.space = space;
    const nb::tuple made = make_hierarchy(self, progress, [&](shoal_hierarchy **hierarchy) {
        return shoal_hdbscan(self.get(), points_view, &call.options, call.labels(), hierarchy,
                             &call.info);
    });
    return nb::make_tuple(call.info.n_clusters, made);
}

nb::tuple hdbscan_graph(Context &self, const optional_array &offsets,
                        const optional_array &neighbors, const any_array &distances, double alpha,
                        int64_t min_samples, const selection_fields &settings,
                        const output_fields &outputs, const callback &progress) {
    const View offsets_view(offsets), neighbors_view(neighbors), distances_view(distances);
    Selection call(settings, outputs);
    call.options.min_samples = min_samples;
    call.options.alpha = alpha;
    const nb::tuple made = make_hierarchy(self, progress, [&](shoal_hierarchy **hierarchy) {
        return shoal_hdbscan_graph(self.get(), offsets_view, neighbors_view, distances_view,
                                   &call.options, call.labels(), hierarchy, &call.info);
    });
    return nb::make_tuple(call.info.n_clusters, made);
}

int64_t select_again(Context &self, const Hierarchy &hierarchy, const selection_fields &settings,
                     const output_fields &outputs, const callback &progress) {
    Selection call(settings, outputs);
    self.run(progress, [&] {
        return shoal_hierarchy_select(self.get(), hierarchy.built.get(), &call.options,
                                      call.labels(), &call.info);
    });
    return call.info.n_clusters;
}

void cut(Context &self, const Hierarchy &hierarchy, double eps, int64_t min_cluster_size,
         const any_array &labels) {
    const View labels_view(labels);
    self.run({}, [&] {
        return shoal_hierarchy_cut(self.get(), hierarchy.built.get(), eps, min_cluster_size,
                                   labels_view, nullptr);
    });
}

// With a min_cluster_size it is the condensed tree, and otherwise the sweep. Returns its rows.
int64_t table(Context &self, const Hierarchy &hierarchy, std::optional<int64_t> min_cluster_size,
              const std::array<any_array, 4> &columns) {
    const View a(columns[0]), b(columns[1]), c(columns[2]), d(columns[3]);
    const shoal_hierarchy *built = hierarchy.built.get();
    int64_t rows = 0;
    self.run({}, [&] {
        return min_cluster_size ? shoal_hierarchy_condensed(self.get(), built, *min_cluster_size, a,
                                                            b, c, d, &rows)
                                : shoal_hierarchy_sweep(self.get(), built, a, b, c, d, &rows);
    });
    return rows;
}

void linkage(Context &self, const Hierarchy &hierarchy, const any_array &matrix) {
    const View matrix_view(matrix);
    self.run({}, [&] {
        return shoal_hierarchy_linkage(self.get(), hierarchy.built.get(), matrix_view);
    });
}

void export_hierarchy(Context &self, const Hierarchy &hierarchy, const any_array &links,
                      const any_array &heights, const any_array &core_distances) {
    const View links_view(links), heights_view(heights), cores_view(core_distances);
    self.run({}, [&] {
        return shoal_hierarchy_export(self.get(), hierarchy.built.get(), links_view, heights_view,
                                      cores_view);
    });
}

nb::tuple import_hierarchy(Context &self, const any_array &links, const any_array &heights,
                           const any_array &core_distances) {
    const View links_view(links), heights_view(heights), cores_view(core_distances);
    return make_hierarchy(self, {}, [&](shoal_hierarchy **hierarchy) {
        return shoal_hierarchy_import(self.get(), links_view, heights_view, cores_view, hierarchy);
    });
}

void hdbscan_predict(Context &self, const points_or_index &searched, const any_array &labels,
                     const any_array &core_distances, const any_array &limits,
                     const any_array &queries, const any_array &predicted,
                     const space_fields &fields, int64_t min_samples, const callback &progress) {
    const Source source(searched);
    const View labels_view(labels), cores_view(core_distances), limits_view(limits),
        queries_view(queries), predicted_view(predicted);
    const Space space(fields);
    const shoal_hdbscan_fit fit = {sizeof fit,  min_samples, space,
                                   labels_view, cores_view,  limits_view};
    self.run(progress, [&] {
        return source.call(shoal_hdbscan_predict, shoal_index_hdbscan_predict, self, &fit,
                           queries_view, predicted_view);
    });
}

} // namespace

void bind_hdbscan(nb::module_ &module, nb::class_<Context> &context) {
    const nb::class_<Hierarchy> opaque(module, "Hierarchy");
    context.def("hdbscan", hdbscan)
        .def("hdbscan_graph", hdbscan_graph)
        .def("select", select_again)
        .def("cut", cut)
        .def("hierarchy_table", table)
        .def("linkage", linkage)
        .def("export_hierarchy", export_hierarchy)
        .def("import_hierarchy", import_hierarchy)
        .def("hdbscan_predict", hdbscan_predict);
}
