import multiprocessing
from pathlib import Path

import scale
from datasets import Dataset
from transformers import (
    AutoConfig,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorWithPadding,
    Trainer,
    TrainerCallback,
    TrainingArguments,
    set_seed,
)

WORDS = ["good", "bad", "film", "plot"]


class Weighing(TrainerCallback):
    def on_step_end(self, args, state, control, **more):
        if state.global_step >= args.dataloader_num_workers:
            scale.weigh()


def main():
    set_seed(0)
    Path("tiny").mkdir(exist_ok=True)
    Path("tiny/vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS]))
    Path("tiny/config.json").write_text('{"model_type": "distilbert", "vocab_size": 16}')
    tokenizer = AutoTokenizer.from_pretrained("tiny")
    texts = [" ".join(WORDS[: 1 + n % 4]) for n in range(24)]
    data = Dataset.from_dict({"text": texts, "label": [n % 2 for n in range(24)]})
    data = data.map(lambda batch: tokenizer(batch["text"]), batched=True)
    config = AutoConfig.from_pretrained("tiny", n_layers=1, dim=8, hidden_dim=8, n_heads=2)
    options = TrainingArguments(
        "out",
        per_device_train_batch_size=4,
        num_train_epochs=1,
        dataloader_num_workers=4,
        use_cpu=True,
        save_strategy="no",
    )
    trainer = Trainer(
        AutoModelForSequenceClassification.from_config(config),
        options,
        train_dataset=data,
        data_collator=DataCollatorWithPadding(tokenizer),
        callbacks=[Weighing()],
    )
    scale.report(trainer.train().training_loss)


if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    main()
