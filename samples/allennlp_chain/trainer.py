"""The training loop."""

import torch

from metrics import Accuracy


class Trainer:
    def __init__(self, model):
        self.model = model
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        self.accuracy = Accuracy()

    def fit(self, loader):
        for step, (tokens, labels) in enumerate(loader):
            logits = self.model(tokens)
            loss = torch.nn.functional.cross_entropy(logits, labels)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            accuracy = self.accuracy.update(logits, labels)
            print(f"step {step}: loss {loss.item():.4f}, accuracy {accuracy:.3f}")
