"""Fit a small model to synthetic clips, with two DataLoader workers."""

import torch
from torch.utils.data import DataLoader

from data import ClipDataset
from trainer import Trainer


def main():
    torch.manual_seed(0)
    loader = DataLoader(
        ClipDataset(64), batch_size=16, num_workers=2, multiprocessing_context="spawn"
    )
    Trainer(features=8).fit(loader)


if __name__ == "__main__":
    main()
