"""Programs with real DataLoaders."""

from support.lean_programs import Program

PROGRAMS = {
    "a loader is made after the first training step": Program(
        {
            "data": """
                import random, numpy, torch, big
                class Samples(torch.utils.data.Dataset):
                    def __init__(self, step):
                        self.step, self.table = step, numpy.arange(1 << 20)
                    def __len__(self):
                        return 6
                    def __getitem__(self, n):
                        self.table[0] += 1
                        return self.step(n), self.table[0], random.random(), torch.rand(1)
                def double(n):
                    return 2 * n
                def weigh(n):
                    return big.size() + random.random()
            """,
            "train": """
                import torch, data, trainer
                def loader(step):
                    return torch.utils.data.DataLoader(data.Samples(step), 2, num_workers=1, multiprocessing_context="spawn")
                if __name__ == "__main__":
                    torch.manual_seed(0)
                    weight = torch.ones(1, requires_grad=True)
                    for batch in loader(data.double):
                        (weight * batch[0]).sum().backward()
                        print(batch)
                    trainer.fit(loader(data.weigh))
            """,
        },
        skipped=(),
    ),
}
