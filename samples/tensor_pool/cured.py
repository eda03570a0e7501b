"""The cure: return arrays, which travel through the pipe and hold no descriptor."""

from main import embed, main


def embed_as_array(index):
    return embed(index).numpy()


if __name__ == "__main__":
    main(embed_as_array)
