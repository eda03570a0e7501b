"""The Dataset. This is all that a worker needs."""

import torch
from torch.utils.data import Dataset


class ClipDataset(Dataset):
    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        clip = torch.sin(torch.arange(8.0) * index)
        return clip, clip.sum()
