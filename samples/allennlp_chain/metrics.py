"""One metric, which brings in allennlp.training and all that stands behind it."""

from allennlp.training.metrics import CategoricalAccuracy


class Accuracy:
    def __init__(self):
        self.metric = CategoricalAccuracy()

    def update(self, logits, labels):
        self.metric(logits, labels)
        return self.metric.get_metric()
