import multiprocessing

import pandas
import scale
import torch
from torchdata.stateful_dataloader import StatefulDataLoader


class Points(torch.utils.data.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return torch.rand(2) + index


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    torch.manual_seed(0)
    sums = []
    for batch in StatefulDataLoader(Points(), batch_size=2, shuffle=True, num_workers=1):
        scale.weigh()
        sums.append(batch.sum().item())
    scale.report(pandas.Series(sums).cumsum().tolist())
