"""Times the CUDA back end beside PyTorch on the same card: `gpu.py [DEVICE]`."""

import sys
from collections.abc import Iterator

from compare import SHORT_FILL, Row, agent, print_table
from torch_dqn import graphed, make_update, mean_ms

DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cuda"


def update() -> Iterator[Row]:
    """One Breakout update, against a bare PyTorch update on the same device"""
    for batch in (32, 256):
        count = (64_000 if DEVICE == "cuda" else 1_000) // batch
        ours = agent("updates", count, "breakout", device=DEVICE, batch_size=batch, **SHORT_FILL)
        eager = make_update(batch, device=DEVICE)
        yield Row(f"batch {batch}; peer eager", ours["ms"], mean_ms(eager, count))
        if DEVICE == "cuda":
            recorded = graphed(make_update(batch, device=DEVICE, capturable=True))
            yield Row(f"batch {batch}; peer in a CUDA graph", ours["ms"], mean_ms(recorded, count))


def step() -> Iterator[Row]:
    """One whole Breakout training step, against qrush itself on this machine's CPU"""
    for preset in ("zoo", "fast"):
        ours, cpus = (
            agent("steps", 6_000, "breakout", preset=preset, device=device, **SHORT_FILL)["ms"]
            for device in (DEVICE, "cpu")
        )
        yield Row(f"`{preset}`, {1e3 / ours:.0f} steps/s", ours, cpus)


if __name__ == "__main__":
    print_table(update)
    print_table(step)
