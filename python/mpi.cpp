// shoal._native_mpi: a communicator as the link that shoal._native takes. It is a module of its
// own, so that importing shoal never loads MPI.
#include <nanobind/nanobind.h>

#include "mpi/link.h"

namespace nb = nanobind;

NB_MODULE(_native_mpi, module) { // NOLINT(performance-unnecessary-value-param): nanobind's
#ifdef OPEN_MPI
    module.attr("IS_OPEN_MPI") = true;
#else
    module.attr("IS_OPEN_MPI") = false;
#endif
    using unlocked = nb::call_guard<nb::gil_scoped_release>;
    nb::class_<mpi_link>(module, "Link")
        .def(nb::init<>())
        .def(
            "open",
            [](mpi_link &self, MPI_Fint comm) { shoal_open_link(&self, MPI_Comm_f2c(comm)); },
            unlocked())
        .def(
            "close", [](mpi_link &self) { shoal_close_link(&self); }, unlocked())
        .def("capsule", [](mpi_link &self) { return nb::capsule(&self.link); });
}
