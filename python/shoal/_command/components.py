"""shoal components"""

from pathlib import Path

import shoal
from shoal._command.graph import edge_labels, read_edge_table, read_graph, write_sizes
from shoal._command.job import Job
from shoal._files.array_table import ArrayTable
from shoal._files.support import counted


def run(job: Job) -> None:
    arguments = job.arguments
    outputs = job.plan_outputs(arguments.nodes, arguments.clusters)
    table = read_edge_table(job)
    graph = read_graph(table, arguments)
    edges = graph.edges
    if graph.scores is not None:
        edges = shoal.cut_edges(edges, graph.scores, arguments.cut, threads=arguments.threads).edges
    found = job.compute(shoal.connected_components, edges, len(graph.ids))
    given = f"{counted(len(graph.ids), 'node')}, {counted(edges.shape[1], 'edge')}"
    job.sum_up(given, counted(found.n_components, "component"), found.device)
    outputs.write(
        arguments.output, table, {"cluster": edge_labels(graph, found.labels, arguments.cut)}
    )
    if arguments.nodes:
        outputs.write(
            arguments.nodes, ArrayTable(Path(), {"node": graph.ids, "cluster": found.labels})
        )
    write_sizes(outputs, arguments.clusters, found.labels)
