// shoal._native: the columns that `shoal cells` derives, which would be too slow in Python.
#include <array>
#include <bitset>
#include <cmath>

#include "binding.h"

namespace {

template <typename Value>
using column = nb::ndarray<Value, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using integers = column<const int64_t>;

void require_length(size_t length, size_t expected) {
    if (length != expected)
        throw nb::value_error("the columns differ in length");
}

// From the last of the ascending marks that is not after each time, or NaN if there is none.
void time_since(const column<const double> &marks, const column<const double> &times,
                const column<double> &elapsed) {
    require_length(elapsed.size(), times.size());
    const nb::gil_scoped_release unlocked;
    const double *begin = marks.data(), *end = begin + marks.size(), *next = begin;
    for (size_t k = 0; k < times.size(); k++) {
        const double time = times(k);
        // Times nearly ascend, so most have the mark of the one before.
        if ((next != end && *next <= time) || (next != begin && next[-1] > time))
            next = std::upper_bound(begin, end, time);
        elapsed(k) = next == begin ? NAN : time - next[-1];
    }
}

// Pixels of certain modules, or without those of every module.
class PixelSet {
  public:
    PixelSet(const std::optional<integers> &module, const integers &x, const integers &y)
        : has_modules_(module.has_value()) {
        require_length(y.size(), x.size());
        require_length(module ? module->size() : x.size(), x.size());
        for (size_t k = 0; k < x.size(); k++) {
            pixels_.push_back({module ? (*module)(k) : 0, x(k), y(k)});
            may_have_.set(slot(x(k), y(k)));
        }
        std::sort(pixels_.begin(), pixels_.end());
    }

    void find(const std::optional<integers> &module, const integers &x, const integers &y,
              const column<bool> &found) const {
        for (const size_t length : {module ? module->size() : x.size(), y.size(), found.size()})
            require_length(length, x.size());
        const nb::gil_scoped_release unlocked;
        for (size_t k = 0; k < x.size(); k++)
            found(k) =
                may_have_[slot(x(k), y(k))] &&
                std::binary_search(pixels_.begin(), pixels_.end(),
                                   pixel{has_modules_ && module ? (*module)(k) : 0, x(k), y(k)});
    }

  private:
    using pixel = std::array<int64_t, 3>;
    static constexpr size_t SIDE = 512; // of a quad, so that its other pixels need no search

    static size_t slot(int64_t x, int64_t y) {
        return static_cast<size_t>(y) % SIDE * SIDE + static_cast<size_t>(x) % SIDE;
    }

    bool has_modules_;
    std::vector<pixel> pixels_;
    std::bitset<SIDE * SIDE> may_have_;
};

} // namespace

void bind_timepix_columns(nb::module_ &module) {
    using namespace nb::literals;
    module.def("time_since", time_since, "marks"_a, "times"_a, "elapsed"_a.noconvert());
    nb::class_<PixelSet>(module, "PixelSet")
        .def(nb::init<const std::optional<integers> &, const integers &, const integers &>(),
             "module"_a.none(), "x"_a, "y"_a)
        .def("find", &PixelSet::find, "module"_a.none(), "x"_a, "y"_a, "found"_a.noconvert());
}
