"""DQN on Breakout with a loss of its own, log-cosh, from qrush's building blocks.

python examples/own_loss.py --steps 1000000 && qrush play own_loss.safetensors
"""

import argparse
import time
from collections import deque

import numpy as np

import qrush

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--env", default="breakout")
parser.add_argument("--out", default="own_loss.safetensors")
parser.add_argument("--steps", type=int, default=2_000_000)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--threads", type=int, default=0)
parser.add_argument("--num-envs", type=int, default=8)
parser.add_argument("--replay-capacity", type=int, default=200_000)
parser.add_argument("--learning-starts", type=int, default=20_000)
parser.add_argument("--batch-size", type=int, default=32)
parser.add_argument("--gamma", type=float, default=0.99)
parser.add_argument("--learning-rate", type=float, default=1e-4)
parser.add_argument("--target-update-every", type=int, default=4_000)
parser.add_argument("--epsilon-end", type=float, default=0.01)
parser.add_argument("--epsilon-decay-steps", type=int, default=300_000)
parser.add_argument("--print-every", type=int, default=10_000)
args = parser.parse_args()

common = {"seed": args.seed, "threads": args.threads}
envs = qrush.VectorEnv(args.env, args.num_envs, life_loss_terminal=True, **common)
action_count = envs.single_action_space.n
# The gain makes the first layer learn as if pixels were not divided by 255, which is sooner.
online = qrush.Network(envs.single_observation_space, action_count, input_gain=255, **common)
target = online.copy()
replay = qrush.Replay(envs, args.replay_capacity, gamma=args.gamma, **common)

random = np.random.default_rng(args.seed)
rows = np.arange(args.batch_size)
scores = deque(maxlen=100)
start = time.perf_counter()
observations, _ = envs.reset()

for step in range(args.num_envs, args.steps + 1, args.num_envs):
    # Act: epsilon-greedily.
    epsilon = max(1 - (1 - args.epsilon_end) * step / args.epsilon_decay_steps, args.epsilon_end)
    actions = random.integers(action_count, size=args.num_envs)
    greedy = random.random(args.num_envs) >= epsilon
    if greedy.any():
        actions[greedy] = online.predict(observations[greedy]).argmax(1)

    # Store.
    next_observations, rewards, terminated, truncated, info = envs.step(actions)
    replay.add(observations, actions, next_observations, np.sign(rewards), terminated, truncated)
    observations = next_observations
    if "score" in info:
        scores.extend(info["score"][info["_score"]])

    if step > args.learning_starts:
        # Sample, and find the targets.
        batch = replay.sample(args.batch_size)
        targets = batch.rewards + batch.discounts * target.predict(batch.next_observations).max(1)

        # Update. The loss is the mean of log(cosh(error)), whose slope is tanh(error).
        q = online(batch.observations)
        errors = q[rows, batch.actions] - targets
        slopes = np.zeros_like(q)
        slopes[rows, batch.actions] = np.tanh(errors) / args.batch_size
        online.backward(slopes)
        online.step(args.learning_rate)

        # Copy.
        if step % args.target_update_every < args.num_envs:
            target.copy_from(online)

    if step % args.print_every < args.num_envs:
        speed = step / (time.perf_counter() - start)
        score = f"{np.mean(scores):.1f}" if scores else "none yet"
        print(f"step {step}: mean score {score}, {speed:.0f} steps a second", flush=True)

online.save(args.out, envs)
