#include "graph/graph_support.h"

graph new_graph(int64_t edges, int64_t nodes) {
    release_temporaries();
    return (graph){temporary((size_t)edges * 2, sizeof(int64_t)), edges, nodes};
}

const shoal_array *upload_edges(const graph *given, shoal_dtype dtype) {
    const size_t bytes = dtype == SHOAL_INT64 ? sizeof(int64_t) : sizeof(int32_t);
    shoal_array view =
        shoal_matrix(temporary((size_t)given->edges * 2, bytes), dtype, 2, given->edges);
    view.strides[0] = (int64_t)bytes;
    view.strides[1] = 2 * (int64_t)bytes;
    for (int64_t k = 0; k < 2 * given->edges; k++)
        if (dtype == SHOAL_INT64)
            ((int64_t *)view.data)[k] = given->ids[k];
        else
            ((int32_t *)view.data)[k] = (int32_t)given->ids[k];
    return upload(view);
}

int32_t label_by_spreading(const graph *given, int32_t *labels) {
    for (int32_t node = 0; node < given->nodes; node++)
        labels[node] = node;
    for (bool changed = true; changed;) {
        changed = false;
        for (int64_t end = 0; end < 2 * given->edges; end++)
            if (labels[given->ids[end]] > labels[given->ids[end ^ 1]]) {
                labels[given->ids[end]] = labels[given->ids[end ^ 1]];
                changed = true;
            }
    }
    int32_t components = 0;
    for (int32_t node = 0; node < given->nodes; node++)
        labels[node] = labels[node] == node ? components++ : labels[labels[node]];
    return components;
}

graph random_graph(int64_t edges, int64_t nodes) {
    const graph made = new_graph(edges, nodes);
    for (int64_t k = 0; k < 2 * edges; k++)
        made.ids[k] = random_below(1 + random_below(nodes));
    return made;
}

int64_t id_at(const shoal_array *ids, int64_t position) {
    return ids->dtype == SHOAL_INT64 ? ((const int64_t *)ids->data)[position]
                                     : ((const int32_t *)ids->data)[position];
}
