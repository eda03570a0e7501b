"""The cure: the Dataset holds the path, and each worker opens the file for itself."""

import numpy
from torch.utils.data import Dataset

from train import SHAPE, train


class FeatureDataset(Dataset):
    def __init__(self, path):
        self.path = path
        self.data = None

    def __getstate__(self):
        return {**self.__dict__, "data": None}

    def __len__(self):
        return 64

    def __getitem__(self, index):
        if self.data is None:
            self.data = numpy.memmap(self.path, dtype="float32", mode="r", shape=SHAPE)
        return numpy.array(self.data[index])


if __name__ == "__main__":
    train(FeatureDataset)
