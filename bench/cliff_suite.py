"""The inputs of cliffs.py, beside a tenth of their size and beside ordinary data, from Python."""

import shoal
from cliffs import CASES, UNIFORM
from harness import ms, print_header, print_row, require_equal, timed

SIZE = 200_000


def _call(case, **where):
    name, arguments, options = case
    result = getattr(shoal, name)(*arguments, **options, **where)
    return getattr(result, "labels", getattr(result, "neighbors", result))


def run(bench):
    where = {"device": bench.device, "threads": bench.threads}
    print_header("Input", "shoal, ms", "Over a tenth of it", "Over ordinary data")
    for name, make in CASES.items():
        cases = make(SIZE), make(SIZE // 10), UNIFORM[name](SIZE)
        (own, _), (tenth, found), (ordinary, _) = (
            timed(lambda case=case: _call(case, **where), 5) for case in cases
        )
        require_equal(found, _call(cases[1], device="cpu", threads=1), f"{name}, on one thread")
        print_row(name, ms(own), f"{own / tenth:.1f}", f"{own / ordinary:.1f}")
