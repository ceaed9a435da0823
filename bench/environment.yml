# The peers. conda-forge has a PyTorch without CUDA, which on PyPI takes several gigabytes.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu
  - pip
  - pip: [stable-baselines3, "gymnasium[box2d]", ale-py==0.12.1, opencv-python-headless, safetensors]
