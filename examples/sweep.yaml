# An example W&B sweep: 5 x 4 x 3 = 60 runs.
name: tuning
program: train.py
method: grid
parameters:
  learning_rate:
    values: [1e-4, 3e-4, 1e-3, 3e-3, 1e-2]
  weight_decay:
    values: [0, 0.01, 0.1, 0.3]
  seed:
    min: 1
    max: 3
