"""Fine-tunes a small language model on Big2 puzzles with TRL's GRPO, on one core, in minutes.

It is scored in the arena before and after. With a GPU, give a larger model the whole prompt.
"""

import os
import time
from tempfile import TemporaryDirectory

# TRL would report the run to its makers. The hub's client reads this as it is imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

import cardhall
from cardhall.train import arena, puzzles

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS, GAMES = 25, 16
MOST_MOVES = 6  # in a puzzle that counts as short
TRAINED_LAYERS = 10  # the last of 30
REPLY_START = "Move:"
LONGEST_REPLY = 16  # tokens, which five cards fit in

tokenizer = AutoTokenizer.from_pretrained(MODEL)
model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
line_ends = [*tokenizer.encode("\n"), *tokenizer.encode("\n\n")]
model.generation_config.eos_token_id = [tokenizer.eos_token_id, *line_ends]  # one line a reply


def shortened(prompt: str) -> str:
    """The hand, the table and the moves, in the model's chat form: a tenth of the tokens."""
    position = [line for line in prompt.splitlines() if line.startswith(("Your hand", "To beat"))]
    legal = prompt.split("Legal moves\n")[1].split("\n\n")[0].replace("\n", ", ")
    question = "\n".join([*position, f"Legal moves: {legal}", "Reply with one legal move."])
    return f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n{REPLY_START}"


def reward(completions, **columns):
    return puzzles.puzzle_reward([REPLY_START + each for each in completions], **columns)


def train() -> None:
    rows = [row for row in puzzles.generate("big2", 300) if len(row["values"]) <= MOST_MOVES]
    dataset = Dataset.from_list([row | {"prompt": shortened(row["prompt"])} for row in rows])
    model.requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    with TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=STEPS,
            per_device_train_batch_size=8,
            num_generations=4,
            max_completion_length=LONGEST_REPLY,
            temperature=0.7,
            learning_rate=1e-4,
            use_cpu=True,
            bf16=False,
            activation_checkpointing=False,
            logging_steps=5,
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
        )
        GRPOTrainer(model, reward, config, dataset, processing_class=tokenizer).train()


def score() -> str:
    def ask(prompt: str) -> str:
        tokens = tokenizer(shortened(prompt), return_tensors="pt")
        (whole,) = model.generate(
            **tokens, max_new_tokens=LONGEST_REPLY, do_sample=False, use_cache=True
        )
        reply = whole[tokens.input_ids.shape[1] :]
        return REPLY_START + tokenizer.decode(reply, skip_special_tokens=True)

    model.eval()
    agent = cardhall.agents.from_text(ask, tries=1, at_once=1, timeout=None, name="SmolLM2")
    result = arena.evaluate("big2", agent, against="random", games=GAMES)
    return f"{result}; refused replies: {result.details['fallback_rate'].as_percent()}"


if __name__ == "__main__":
    print(f"before: {score()}", flush=True)
    started = time.process_time()
    train()
    print(f"trained for {time.process_time() - started:.0f} CPU seconds", flush=True)
    print(f"after: {score()}")
