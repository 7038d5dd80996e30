# An example plan. Price it with: flopsheet plan examples/plan.yaml
name: "Example: a 3B proposal"
start: 2027-04-01
budget: $60,000
margin: 20%
defaults: {gpu: a100, price: 2}
stages:
  - {name: Ladder, params: [70M, 160M, 410M, 1B, 1.4B], tokens_per_param: 20, gpus: 8}
  - {name: Ablations, runs: 24, parallel: 1, params: 400M, tokens: 20B, gpus: 8}
  - {name: Main run, params: 3B, tokens: 300B, gpus: 32}
  - {name: SFT, config: train.yaml, examples: 50k, tokens_per_example: 600, gpus: 8}
  - {name: Evaluation, gpu_hours: 500}
  - {name: Storage, cost_usd: 300}
