"""Say which first-party lines lead to a module."""

from importweight.app.measuring.scripts import ChosenScript
from importweight.app.measuring.traces import measure_script
from importweight.graph.graph import Graph
from importweight.graph.projection import choose_metric
from importweight.model.why import Why
from importweight.render.progress import analysing
from importweight.review.why import explain_module


def find_why(script: ChosenScript, name: str) -> Why:
    trace = measure_script(script, may_recall=True)
    with analysing():
        return explain_module(Graph(trace), name, choose_metric(trace, script.question.metric))
