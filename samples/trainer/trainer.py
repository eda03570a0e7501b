"""The training loop."""

import torch

from metrics import correlation, warm_up


class Trainer:
    def __init__(self, features):
        self.model = torch.nn.Linear(features, 1)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        self.schedule = warm_up(self.optimizer)

    def fit(self, loader):
        for step, (clips, targets) in enumerate(loader):
            predictions = self.model(clips).squeeze(1)
            loss = torch.nn.functional.mse_loss(predictions, targets)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            self.schedule.step()
            score = correlation(predictions.tolist(), targets.tolist())
            print(f"step {step}: loss {loss.item():.4f}, correlation {score:.3f}")
