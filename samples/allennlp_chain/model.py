"""The model, which takes one function from allennlp."""

import torch
from allennlp.nn.util import masked_mean


class Tagger(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = torch.nn.Embedding(20, 8)
        self.output = torch.nn.Linear(8, 2)

    def forward(self, tokens):
        mask = (tokens > 0).unsqueeze(-1)
        return self.output(masked_mean(self.embedding(tokens), mask, dim=1))
