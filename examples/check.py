"""`python examples/check.py with_rllib` fails unless training is what makes it beat `random`."""

import importlib
import sys
import time

from cardhall.train import arena

GAMES = 2000
BAR = 3.0  # points per game; `random` itself has 0


def check(example: str) -> None:
    train = importlib.import_module(example).train
    before = arena.evaluate("big2", train(rounds=0), "random", GAMES, workers=1)
    print(f"untrained {before}", flush=True)
    started = time.process_time()
    agent = train()
    seconds = time.process_time() - started
    after = arena.evaluate("big2", agent, "random", GAMES, workers=1)
    print(f"trained {after}, after {seconds:.0f} CPU seconds")
    if not before.interval[1] < BAR < after.interval[0]:
        sys.exit(f"{example} fails: its interval must go from below {BAR:+} to above it")


if __name__ == "__main__":
    check(*sys.argv[1:])
