"""A process sends a tensor and ends. The parent comes for it too late."""

import torch
import torch.multiprocessing


def produce(queue):
    queue.put(torch.ones(4))


def main():
    context = torch.multiprocessing.get_context("spawn")
    queue = context.Queue()
    sender = context.Process(target=produce, args=(queue,))
    sender.start()
    sender.join()
    print("sum:", queue.get().sum().item())


if __name__ == "__main__":
    main()
