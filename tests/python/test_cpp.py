"""Building against the installed package, and what shoal.hpp makes of Eigen and of mistakes."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
STRICT = ["-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


def info(*flags):
    return subprocess.check_output([sys.executable, "-m", "shoal", "info", *flags], text=True)


@pytest.fixture(scope="module")
def flags():
    return shlex.split(info("--cflags", "--libs"))


@pytest.fixture(scope="module")
def eigen():
    if not Path("/usr/include/eigen3").exists():
        pytest.skip("Eigen is not installed")
    return ["-isystem", "/usr/include/eigen3"]


def output_of(code, flags, folder):
    (folder / "main.cpp").write_text(code)
    subprocess.check_call(["c++", *STRICT, "main.cpp", *flags], cwd=folder)
    return subprocess.check_output(folder / "a.out", text=True, env={})


def test_the_flags_build_a_c_program(flags, tmp_path):
    assert flags == shlex.split(info("--cflags")) + shlex.split(info("--libs"))
    subprocess.check_call(["cc", ROOT / "examples/dbscan.c", *flags], cwd=tmp_path)
    assert subprocess.check_output(tmp_path / "a.out", text=True, env={}) == "0 0 0 1 1 -1 \n"


def test_the_folder_for_cmake_stands_alone(command):
    assert (Path(command("info", "--cmake-dir").stdout.strip()) / "shoal-config.cmake").exists()
    done = command("info", "--cmake-dir", "--libs")
    assert (done.returncode, done.stdout) == (1, "")
    assert "goes with neither" in done.stderr


PAGES = "".join(
    page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
)


@pytest.mark.parametrize("code", re.findall(r"(?s)```cpp\n(.*?)```", PAGES), ids=len)
def test_the_examples_of_the_pages_print_what_they_say(code, flags, tmp_path):
    assert output_of(code, flags, tmp_path).strip() == re.search("// prints (.*)", code)[1]


# Each is compared with what Eigen itself reads there.
EIGEN_MATRICES = [
    "m",
    "m.transpose()",
    "m.block(1, 2, 3, 2)",
    "m.rightCols<3>()",
    "m.array()",
    "by_rows",
    "by_rows.middleRows(1, 2).transpose()",
    "Eigen::Matrix<double, 5, 4>(m)",
    "Eigen::Ref<const Eigen::MatrixXd>(m.topRows(2))",
    "Strided(m.data(), 2, 3, {7, 2})",
    "m.topRows(0)",
]
EIGEN_VECTORS = ["m.col(1)", "m.row(1)", "m.diagonal()", "by_rows.col(2)"]
EIGEN_PROGRAM = """
#include <Eigen/Core>
#include <shoal.hpp>
#include <cstdio>
#include <vector>

using ByRows = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;
using Strided = Eigen::Map<Eigen::MatrixXd, 0, Eigen::Stride<-1, -1>>;
shoal::Context shared;

void matrix(shoal::Input seen, const ByRows &meant) {
    ByRows read(meant.rows(), meant.cols());
    shoal::copy(shared, seen, shoal::matrix(read.data(), read.rows(), read.cols()));
    std::printf("%%d", read == meant);
}

void vector(shoal::Input seen, const Eigen::VectorXd &meant) {
    Eigen::VectorXd read(meant.size());
    shoal::copy(shared, seen, shoal::vector(read.data(), read.size()));
    std::printf("%%d", read == meant);
}

int main() {
    Eigen::MatrixXd m(5, 4);
    for (int k = 0; k < 20; k++)
        m(k) = k;
    const ByRows by_rows = m;
    %s
    const std::vector<Eigen::Vector4d> rows = {m.row(0), m.row(1), m.row(2)};
    matrix(rows, m.topRows(3));
    shoal::copy(shared, m.col(0), m.col(3));
    vector(m.col(3), by_rows.col(0));
}
"""


def test_eigen_is_read_as_it_reads_itself(flags, eigen, tmp_path):
    calls = [f"matrix({own}, {own});" for own in EIGEN_MATRICES]
    calls += [f"vector({own}, {own});" for own in EIGEN_VECTORS]
    printed = output_of(EIGEN_PROGRAM % "\n".join(calls), flags + eigen, tmp_path)
    assert printed == "1" * (len(calls) + 2)


DECLARATIONS = """#include <Eigen/Core>
#include <shoal.hpp>
#include <list>
#include <vector>
template <typename T> T &a();
template <typename T> using Many = std::vector<T>;
struct Mixed { float x; double y; };
struct Four { float x, y, z, w; };
struct Named { float east, north; };
struct Cube { float *data() const; size_t size() const; size_t extent(int) const; };
extern shoal::Context context;
extern shoal::DbscanOptions options;
"""
# A mistake, its cure, and what the compiler says of the first.
MISTAKES = [
    ("shoal::dbscan(context, a<Eigen::Matrix3Xf>(){}, 1)", "", ".transpose()", "in each column"),
    ("shoal::dbscan(context, a<Eigen::MatrixX{}>(), 1)", "i", "d", "must be float or double"),
    ("shoal::dbscan(context, (2 * a<Eigen::MatrixXd>()){}, 1)", "", ".eval()", "no strides"),
    ("shoal::dbscan(context, a<{}>(), 1)", "Cube", "float[4][2]", "no strides"),
    ("shoal::dbscan(context, a<Many<{}>>(), 1)", "Many<float>", "float", "of a fixed length"),
    ("shoal::dbscan(context, a<Many<Eigen::Vector{}d>>(), 1)", "X", "3", "of a fixed length"),
    ("shoal::dbscan(context, a<std::{}<float>>(), 1)", "list", "vector", "not contiguous"),
    ("shoal::view(a<Many<{}>>())", "Named", "int", "use shoal::fields"),
    ("shoal::view(a<Many<{}>>())", "Four", "short", "have a w too"),
    ("shoal::view(a<Many<{}double>>())", "long ", "", "no dtype"),
    ("shoal::fields(a<Many<Mixed>>(), &Mixed::x{})", ", &Mixed::y", "", "one type"),
    ("shoal::view({})", "Many<float>(3)", "a<Many<float>>()", "would dangle"),
    ("shoal::view({})", "Eigen::MatrixXf(3, 3)", "a<Eigen::MatrixXf>().col(0)", "would dangle"),
    ("shoal::dbscan(context, a<float[4]>(), 1, a<Many<int{}_t>>())", "64", "32", "wrong type"),
    ("shoal::dbscan(context, a<float[4]>(), 1, a<{}Many<int>>())", "const ", "", "not be const"),
    ("shoal::dbscan(context, a<float[4]>(), {{{}}})", "10, 0.5", "0.5, 10", "narrow"),
    (
        "options.weights = {}",
        "shoal::view(a<Many<float>>())",
        "a<shoal::View<float, 1>>()",
        "deleted",
    ),
]


def test_mistakes_do_not_compile_and_their_cures_do(flags, eigen, tmp_path):
    def complaints(statements):
        lines = [f"void case_{k}() {{ {own}; }}" for k, own in enumerate(statements)]
        (tmp_path / "cases.cpp").write_text(DECLARATIONS + "\n".join(lines))
        line = ["g++", "-std=c++17", "-fsyntax-only", "-pedantic-errors", "cases.cpp", flags[0]]
        return subprocess.run(line + eigen, cwd=tmp_path, capture_output=True, text=True).stderr

    assert complaints(form.format(cure) for form, _, cure, _ in MISTAKES) == ""
    # The compiler names the line, and then says what is wrong.
    _, *parts = re.split(r"cases\.cpp:(\d+):", complaints(f.format(m) for f, m, _, _ in MISTAKES))
    said = list(zip(map(int, parts[::2]), parts[1::2], strict=True))
    for line, (form, mistake, _, words) in enumerate(MISTAKES, DECLARATIONS.count("\n") + 1):
        assert any(at == line and words in text for at, text in said), form.format(mistake)
