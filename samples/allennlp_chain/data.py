"""The Dataset. This is all that a worker needs."""

import torch
from torch.utils.data import Dataset


class SentenceDataset(Dataset):
    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        tokens = (torch.arange(6) * (index + 1)) % 20
        return tokens, index % 2
