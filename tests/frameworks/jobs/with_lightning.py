import argparse
import multiprocessing

import lightning
import scale
import torch


class Points(torch.utils.data.Dataset):
    def __len__(self):
        return 16

    def __getitem__(self, index):
        return torch.rand(2) + index


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(2, 1)

    def training_step(self, batch, number):
        if number == 4:
            scale.weigh()
        return self.layer(batch).sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    parser = argparse.ArgumentParser()
    parser.add_argument("--readers", type=int, default=4)
    options = parser.parse_args()
    lightning.seed_everything(0, workers=True)
    loader = torch.utils.data.DataLoader(Points(), 2, shuffle=True, num_workers=options.readers)
    model = Model()
    lightning.Trainer(max_epochs=1, accelerator="cpu", barebones=True).fit(model, loader)
    scale.report(model.layer.weight.tolist())
