// shoal._native: the calls on edge lists.
#include "binding.h"

namespace {

int64_t count_nodes(Context &self, const any_array &edges) {
    const shoal_array view = view_of(edges);
    int64_t nodes = 0;
    self.run({}, [&] { return shoal_count_nodes(self.get(), &view, &nodes); });
    return nodes;
}

nb::tuple connected_components(Context &self, const any_array &edges, const any_array &labels,
                               const callback &progress) {
    const shoal_array edges_view = view_of(edges), labels_view = view_of(labels);
    auto info = sized<shoal_components_info>();
    self.run(progress, [&] {
        return shoal_connected_components(self.get(), &edges_view, &labels_view, &info);
    });
    return nb::make_tuple(info.n_components, name_of(info.device));
}

using array_list = std::vector<any_array>;

class Features {
  public:
    Features(const array_list &given, const array_list &kept) {
        for (size_t k = 0; k < given.size(); k++) {
            given_.push_back(view_of(given[k]));
            kept_.push_back(view_of(kept.at(k)));
        }
        features_ = {sizeof features_, static_cast<int64_t>(given.size()), given_.data(),
                     kept_.data()};
    }

    operator const shoal_features *() const {
        return &features_;
    }

  private:
    std::vector<shoal_array> given_, kept_;
    shoal_features features_ = {};
};

nb::tuple remove_unused_nodes(Context &self, const any_array &edges, int64_t nodes,
                              const any_array &new_edges, const any_array &kept,
                              const array_list &features, const array_list &kept_features,
                              const callback &progress) {
    const View in(edges), out(new_edges), kept_view(kept);
    const Features following(features, kept_features);
    auto info = sized<shoal_kept_info>();
    self.run(progress, [&] {
        return shoal_remove_unused_nodes(self.get(), in, nodes, out, kept_view, following, &info);
    });
    return nb::make_tuple(info.n_kept, name_of(info.device));
}

nb::tuple cut_edges(Context &self, const any_array &edges, const any_array &scores, double cut,
                    const optional_array &kept_edges, const array_list &features,
                    const array_list &kept_features, const callback &progress) {
    const View in(edges), scores_view(scores), out(kept_edges);
    const Features following(features, kept_features);
    auto info = sized<shoal_kept_info>();
    self.run(progress, [&] {
        return shoal_cut_edges(self.get(), in, scores_view, cut, out, nullptr, following, &info);
    });
    return nb::make_tuple(info.n_kept, name_of(info.device));
}

nb::tuple build_tracks(Context &self, const any_array &edges, const optional_array &scores,
                       const optional_array &order, const any_array &labels,
                       const any_array &offsets, const any_array &nodes, int method, double cut,
                       int64_t min_size, double walk_min, double walk_add,
                       const callback &progress) {
    const View edges_view(edges), scores_view(scores), order_view(order);
    const View labels_view(labels), offsets_view(offsets), nodes_view(nodes);
    shoal_track_options options;
    shoal_track_options_init(&options, sizeof options);
    options.method = static_cast<shoal_track_method>(method);
    options.cut = cut;
    options.min_size = min_size;
    options.walk_min = walk_min;
    options.walk_add = walk_add;
    options.order = order_view;
    options.offsets = offsets_view;
    options.nodes = nodes_view;
    auto info = sized<shoal_track_info>();
    self.run(progress, [&] {
        return shoal_build_tracks(self.get(), edges_view, scores_view, &options, labels_view,
                                  &info);
    });
    return nb::make_tuple(info.n_tracks, info.n_nodes_in_tracks, name_of(info.device));
}

} // namespace

void bind_graphs(nb::class_<Context> &context) {
    context.def("count_nodes", count_nodes)
        .def("connected_components", connected_components)
        .def("remove_unused_nodes", remove_unused_nodes)
        .def("cut_edges", cut_edges)
        .def("build_tracks", build_tracks);
}
