// Memory of libraries that shoal knows only by DLPack or the CUDA array interface.
#include "binding.h"

namespace {

// Takes over a DLPack capsule, whose memory lives as long as this does.
class Imported {
  public:
    explicit Imported(any_array array) : array_(std::move(array)), device_(device_of(array_)) {}

    // The address, the shape, the strides in elements, DLPack's type and the device.
    [[nodiscard]] nb::tuple describe() const {
        const auto type = array_.dtype();
        return nb::make_tuple(
            reinterpret_cast<uintptr_t>(array_.data()),
            std::vector<int64_t>(array_.shape_ptr(), array_.shape_ptr() + array_.ndim()),
            std::vector<int64_t>(array_.stride_ptr(), array_.stride_ptr() + array_.ndim()),
            nb::make_tuple(type.code, type.bits, type.lanes), name_of(device_));
    }

  private:
    any_array array_;
    shoal_device device_;
};

void *pointer_to(uintptr_t address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): Python holds addresses as integers
    return reinterpret_cast<void *>(address);
}

// A DLPack capsule that keeps `owner` alive.
nb::ndarray<> capsule_of(uintptr_t address, const std::vector<size_t> &shape,
                         const std::vector<int64_t> &strides, const std::string &dtype,
                         const std::string &device, nb::handle owner) {
    if (shape.size() != strides.size())
        throw nb::value_error("an array needs a stride for each axis");
    const shoal_device place = parse_device(device);
    return {pointer_to(address),
            shape.size(),
            shape.data(),
            owner,
            strides.data(),
            entry_named(dtype).dlpack(),
            place.type == SHOAL_DEVICE_CUDA ? nb::device::cuda::value : nb::device::cpu::value,
            place.index};
}

Buffer copy_to_host(Context &self, const any_array &array) {
    const shoal_array source = view_of(array);
    shoal_array like = source;
    like.device = {SHOAL_DEVICE_CPU, 0};
    shoal_buffer *made = nullptr;
    self.check(shoal_buffer_create(self.get(), &like, &made));
    Buffer copy(made);
    self.run({}, [&] { return shoal_copy(self.get(), &source, shoal_buffer_array(made)); });
    return copy;
}

} // namespace

void bind_foreign(nb::module_ &module, nb::class_<Context> &context) {
    nb::class_<Imported>(module, "Imported")
        .def(nb::init<any_array>())
        .def("describe", &Imported::describe);
    module.def("capsule_of", capsule_of, nb::rv_policy::reference);
    module.def("device_of",
               [](uintptr_t address) { return name_of(shoal_device_of(pointer_to(address))); });
    context.def("copy_to_host", copy_to_host);
}
