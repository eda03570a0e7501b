"""A Pool that returns thousands of tensors. Each takes a descriptor, and the job fails or hangs."""

import sys

import torch
import torch.multiprocessing


def embed(index):
    return torch.full((8,), float(index))


def main(function):
    if sys.platform == "linux":  # Hold to the limit that most desktops set.
        import resource

        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    with torch.multiprocessing.get_context("spawn").Pool(2) as pool:
        embeddings = pool.map(function, range(3000))
    print("embeddings:", len(embeddings))


if __name__ == "__main__":
    main(embed)
