"""examples/own_loss.py on PyTorch and Gymnasium, for building_blocks.py to time.

To the peer's advantage it has fused Adam, channels-last convolutions and flushed denormals, and
neither presses FIRE nor ends an episode at a lost life.
"""

import argparse
import copy

import ale_py
import gymnasium as gym
import numpy as np
import torch
from torch_dqn import atari_network

parser = argparse.ArgumentParser(description=__doc__)
for name in ("steps", "threads", "num-envs", "replay-capacity", "learning-starts", "batch-size"):
    parser.add_argument(f"--{name}", type=int, required=True)
for name in ("target-update-every", "epsilon-decay-steps", "print-every"):
    parser.add_argument(f"--{name}", type=int, required=True)
for name in ("gamma", "learning-rate", "epsilon-end"):
    parser.add_argument(f"--{name}", type=float, required=True)
args = parser.parse_args()

gym.register_envs(ale_py)
torch.set_num_threads(args.threads)
torch.set_flush_denormal(True)


def make_env() -> gym.Env:
    env = gym.wrappers.AtariPreprocessing(gym.make("BreakoutNoFrameskip-v4"))
    return gym.wrappers.FrameStackObservation(env, 4)


def images(pixels: np.ndarray) -> torch.Tensor:
    return torch.from_numpy(pixels).to(torch.float32, memory_format=torch.channels_last).div_(255)


kind = gym.vector.SyncVectorEnv if args.threads == 1 else gym.vector.AsyncVectorEnv
envs = kind([make_env] * args.num_envs)
online = atari_network(None)
target = copy.deepcopy(online)
optimizer = torch.optim.Adam(online.parameters(), args.learning_rate, fused=True)

# A ring of whole steps, in which the next observation is the following row.
ring = (args.replay_capacity // args.num_envs, args.num_envs)
seen = np.zeros((*ring, 4, 84, 84), np.uint8)
taken, paid, goes_on = np.zeros(ring, int), np.zeros(ring, np.float32), np.zeros(ring, np.float32)

random = np.random.default_rng(1)
observations, _ = envs.reset(seed=1)

for turn, step in enumerate(range(args.num_envs, args.steps + 1, args.num_envs)):
    epsilon = max(1 - (1 - args.epsilon_end) * step / args.epsilon_decay_steps, args.epsilon_end)
    actions = random.integers(4, size=args.num_envs)
    greedy = random.random(args.num_envs) >= epsilon
    if greedy.any():
        with torch.inference_mode():
            actions[greedy] = online(images(observations[greedy])).argmax(1).numpy()

    row = turn % ring[0]
    seen[row] = observations
    observations, rewards, terminated, _, _ = envs.step(actions)
    taken[row], paid[row], goes_on[row] = actions, np.sign(rewards), ~terminated

    if step > args.learning_starts:
        turns = random.integers(max(turn + 1 - ring[0], 0), turn, args.batch_size)
        lanes = random.integers(args.num_envs, size=args.batch_size)
        drawn = turns % ring[0], lanes
        with torch.no_grad():
            values = target(images(seen[(turns + 1) % ring[0], lanes])).amax(1).numpy()
        targets = torch.from_numpy(paid[drawn] + args.gamma * goes_on[drawn] * values)
        q = online(images(seen[drawn]))[range(args.batch_size), taken[drawn]]
        optimizer.zero_grad()
        (q - targets).cosh().log().mean().backward()
        optimizer.step()
        if step % args.target_update_every < args.num_envs:
            target.load_state_dict(online.state_dict())

    if step % args.print_every < args.num_envs:
        print(f"step {step}:", flush=True)
envs.close()
