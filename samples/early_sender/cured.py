"""The cure: the sender stays alive until its tensor has been received."""

import torch
import torch.multiprocessing


def produce(queue, received):
    queue.put(torch.ones(4))
    received.wait()


def main():
    context = torch.multiprocessing.get_context("spawn")
    queue, received = context.Queue(), context.Event()
    sender = context.Process(target=produce, args=(queue, received))
    sender.start()
    print("sum:", queue.get().sum().item())
    received.set()
    sender.join()


if __name__ == "__main__":
    main()
