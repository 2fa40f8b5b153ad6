// What the calls on points share: their space, and an index that may stand in for them.
#pragma once

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include "binding.h"

// Metric, on_nan, box, groups, the queries' groups, mask, time and time_eps.
using space_fields = std::tuple<int, int, std::optional<std::vector<double>>, optional_array,
                                optional_array, optional_array, optional_array, double>;

class Space {
  public:
    explicit Space(const space_fields &fields)
        : groups_(std::get<3>(fields)), query_groups_(std::get<4>(fields)),
          mask_(std::get<5>(fields)), time_(std::get<6>(fields)) {
        space_.metric = static_cast<shoal_metric>(std::get<0>(fields));
        space_.on_nan = static_cast<shoal_nan_rule>(std::get<1>(fields));
        if (const auto &box = std::get<2>(fields)) {
            space_.box = box->data();
            space_.box_axes = static_cast<int64_t>(box->size());
        }
        space_.groups = groups_;
        space_.query_groups = query_groups_;
        space_.mask = mask_;
        space_.time = time_;
        space_.time_eps = std::get<7>(fields);
    }

    operator const shoal_space *() const {
        return &space_;
    }

  private:
    View groups_, query_groups_, mask_, time_;
    shoal_space space_ = sized<shoal_space>();
};

struct Index {
    std::shared_ptr<shoal_index> built;
};

using points_or_index = std::variant<Index, any_array>;

// What a call searches.
class Source {
  public:
    explicit Source(const points_or_index &given) {
        if (const auto *index = std::get_if<Index>(&given))
            index_ = index->built.get();
        else
            points_ = view_of(std::get<any_array>(given));
    }

    // Makes whichever of a call's two forms fits.
    template <typename OnPoints, typename OnIndex, typename... Arguments>
    shoal_status call(OnPoints on_points, OnIndex on_index, const Context &context,
                      const Arguments &...arguments) const {
        return index_ ? on_index(context.get(), index_, arguments...)
                      : on_points(context.get(), &points_, arguments...);
    }

  private:
    const shoal_index *index_ = nullptr;
    shoal_array points_ = {};
};
