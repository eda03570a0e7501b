"""Train a tagger. The script has its guard, and every worker still loads tensorflow."""

import torch
from torch.utils.data import DataLoader

from data import SentenceDataset
from model import Tagger
from trainer import Trainer


def main():
    torch.manual_seed(0)
    dataset = SentenceDataset(32)
    loader = DataLoader(dataset, batch_size=8, num_workers=2, multiprocessing_context="spawn")
    Trainer(Tagger()).fit(loader)


if __name__ == "__main__":
    main()
