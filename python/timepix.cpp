// shoal._native: the decoder of raw Timepix3 data.
#include "binding.h"

#include <nanobind/stl/tuple.h>

namespace {

using place_tuple = std::tuple<int32_t, int32_t, int32_t, int32_t, bool>; // as shoal_tpx3_place
using byte_vector = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

struct Tpx3Decoder {
    std::shared_ptr<shoal_tpx3_decoder> state;
};

Tpx3Decoder create_decoder(Context &self, const std::vector<place_tuple> &layout) {
    std::vector<shoal_tpx3_place> places;
    places.reserve(layout.size());
    for (const auto &[chip, x, y, rotation, mirrored] : layout)
        places.push_back({chip, x, y, rotation, mirrored});
    auto options = sized<shoal_tpx3_options>();
    options.n_places = static_cast<int64_t>(places.size());
    options.places = places.data();
    shoal_tpx3_decoder *made = nullptr;
    self.check(shoal_tpx3_decoder_create(self.get(), &options, &made));
    return {{made, shoal_tpx3_decoder_destroy}};
}

int64_t room(const Tpx3Decoder &decoder, size_t n_bytes) {
    return shoal_tpx3_room(decoder.state.get(), n_bytes);
}

// The columns are in the order of their structs. The warning is returned, for Python to name the
// file in it.
nb::tuple decode(Context &self, const Tpx3Decoder &decoder, const byte_vector &bytes, bool is_last,
                 const std::vector<any_array> &hit_columns,
                 const std::vector<any_array> &trigger_columns) {
    const std::vector<View> h(hit_columns.begin(), hit_columns.end());
    const std::vector<View> t(trigger_columns.begin(), trigger_columns.end());
    const shoal_tpx3_hits hits = {sizeof hits, h.at(0), h.at(1), h.at(2), h.at(3), h.at(4)};
    const shoal_tpx3_triggers triggers = {sizeof triggers, t.at(0), t.at(1),
                                          t.at(2),         t.at(3), t.at(4)};
    auto info = sized<shoal_tpx3_info>();
    shoal_status status = SHOAL_OK;
    {
        const nb::gil_scoped_release unlocked;
        status = shoal_tpx3_decode(self.get(), decoder.state.get(), bytes.data(), bytes.size(),
                                   is_last, &hits, &triggers, &info);
    }
    self.check(status);
    return nb::make_tuple(info.n_hits, info.n_triggers, info.n_damaged,
                          shoal_context_warning(self.get()));
}

} // namespace

void bind_timepix(nb::module_ &module, nb::class_<Context> &context) {
    nb::class_<Tpx3Decoder>(module, "Tpx3Decoder").def("room", room);
    context.def("create_tpx3_decoder", create_decoder).def("decode_tpx3", decode);
}
