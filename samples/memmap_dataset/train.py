"""A Dataset that holds a memmap. Each spawned worker is sent all 5 GiB of the file.

Run it under `importweight run`: by itself it takes 15 GiB of memory, or fails trying.
"""

import os
import tempfile

import numpy
from torch.utils.data import DataLoader, Dataset

SHAPE = (5 << 18, 1024)


class FeatureDataset(Dataset):
    def __init__(self, path):
        self.data = numpy.memmap(path, dtype="float32", mode="r", shape=SHAPE)

    def __len__(self):
        return 64

    def __getitem__(self, index):
        return numpy.array(self.data[index])


def train(dataset_class):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "features.bin")
        with open(path, "wb") as file:
            file.truncate(SHAPE[0] * SHAPE[1] * 4)
        dataset = dataset_class(path)
        loader = DataLoader(dataset, batch_size=16, num_workers=2, multiprocessing_context="spawn")
        print("rows:", sum(len(batch) for batch in loader))


if __name__ == "__main__":
    train(FeatureDataset)
