"""The table of --clusters in passes: as many whole clusters at a time as fit."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from shoal._command.clusters import ClusterTable
from shoal._command.passes import Passes, too_little
from shoal._files.outputs import Outputs
from shoal._files.spill import Exchange, Spill
from shoal._files.tables import Table
from shoal._steps import Columns, Values

_WEIGHTS, _VALUE = "weights of the table", "value "
# Beside the spooled columns: what describing takes, and a row of the table in all its forms.
_MEMBER_BYTES, _CLUSTER_BYTES, _BYTES_PER_VALUE = 80, 1024, 128
_BATCH_SHARE = 1 / 4  # of the memory. One more cluster may take half of it.


def columns_of(described: ClusterTable) -> Columns:
    """To spool beside the points."""
    columns = {_VALUE + name: values for name, values in described.values.items()}
    return columns if described.weights is None else columns | {_WEIGHTS: described.weights}


def _firsts_of_batches(passes: Passes, member_bytes: int, cluster_bytes: int) -> Values:
    if (largest := passes.largest * member_bytes) > passes.memory / 2:
        raise too_little(
            2 * largest,
            f"--clusters holds each cluster whole, and one has {passes.largest:,} points",
        )
    firsts, label, spent, batch = [np.zeros(1, np.int64)], 0, 0, _BATCH_SHARE * passes.memory
    for number in range(len(passes.stretches) - 1):
        costs = passes.sizes.take(number)["sizes"] * member_bytes + cluster_bytes
        totals = np.cumsum(np.r_[spent, costs])
        firsts.append(label + 1 + np.flatnonzero(np.diff(totals // batch)))
        label, spent = label + len(costs), totals[-1]
    every = np.concatenate(firsts)
    return every[every < max(passes.clusters, 1)]


def _described(
    described: ClusterTable, passes: Passes, members: Exchange, firsts: Values
) -> Iterator[Table]:
    for number, first in enumerate(firsts.tolist()):
        own = members.take(number)
        values = {name: own[_VALUE + name] for name in described.values}
        batch = described.of_rows(own["points"], own.get(_WEIGHTS), values)
        summary = batch.summary((own["labels"] - first).astype(np.int32))
        summary["cluster"] = summary["cluster"] + first
        summary["representative"] = own["rows"][summary["representative"]]
        del own, values, batch
        passes.begin("describing", (number + 1) / len(firsts))
        yield described.as_table(summary)


def write(
    outputs: Outputs, path: Path, described: ClusterTable, passes: Passes, spooled: Spill
) -> None:
    names = ["points", *columns_of(described)]
    cluster_bytes = _CLUSTER_BYTES + _BYTES_PER_VALUE * len(described.values)
    firsts = _firsts_of_batches(passes, spooled.row_bytes(names) + _MEMBER_BYTES, cluster_bytes)
    members = passes.own(Exchange(len(passes.chunks) - 1, len(firsts)))
    for rows, found in passes.labelled("gathering clusters"):
        labels = found["labels"]
        dealt = passes.steps.batch(labels, firsts)
        order = dealt.columns["rows"]
        columns = {"labels": labels[order], "rows": (order + rows.start).astype(labels.dtype)}
        columns |= {name: spooled.read(rows, [name])[name][order] for name in names}
        members.put(columns, dealt.offsets)
    outputs.write_tables(path, _described(described, passes, members, firsts), passes.clusters)
    members.close()
    passes.limit_scratch(passes.memory)
