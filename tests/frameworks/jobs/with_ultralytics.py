import multiprocessing
from pathlib import Path

import numpy
import scale
from PIL import Image
from ultralytics import YOLO
from ultralytics.utils import YAML


def make_data():
    pixels = numpy.random.default_rng(0).integers(0, 255, (8, 64, 64, 3), dtype="uint8")
    for folder in ("images", "labels"):
        Path("data", folder).mkdir(parents=True)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(f"data/images/{number}.jpg")
        Path(f"data/labels/{number}.txt").write_text("0 0.5 0.5 0.4 0.4\n")
    where = str(Path("data").resolve())
    YAML.save("data.yaml", {"path": where, "train": "images", "val": "images", "names": ["box"]})


def as_on_a_gpu(trainer):
    """On a CPU, ultralytics drops the number of workers that it was asked for."""
    vars(trainer.args).update(YAML.load(trainer.save_dir / "args.yaml"))


def finish(trainer):
    batches = list(trainer.test_loader)
    scale.weigh()
    scale.report([trainer.loss.sum().item(), len(batches)])
    raise SystemExit  # Validating and saving would take longer than all the rest.


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    if not Path("data").exists():
        make_data()
    model = YOLO("yolo11n.yaml")
    model.add_callback("on_pretrain_routine_start", as_on_a_gpu)
    model.add_callback("on_train_epoch_end", finish)
    model.train(data="data.yaml", epochs=1, imgsz=64, batch=2, workers=2, plots=False, device="cpu")
