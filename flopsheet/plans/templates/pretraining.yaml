name: Pretraining a 7B model
margin: 15%
budget: $800,000
defaults: {gpu: h100}
stages:
  - {name: Data processing, cost_usd: 15k}
  - {name: Scaling ladder, params: [150M, 400M, 1B, 2B, 3B], tokens_per_param: 20, runs: 3, parallel: 3, gpus: 16}
  - {name: Data ablations, runs: 40, parallel: 2, params: 1B, tokens: 50B, gpus: 16}
  - {name: Stability trial, params: 7B, tokens: 100B, gpus: 256}
  - {name: Main run, params: 7B, tokens: 2T, gpus: 128}
  - {name: Annealing, runs: 3, parallel: 1, params: 7B, tokens: 50B, gpus: 256}
  - {name: Long context, params: 7B, tokens: 40B, seq_len: 32768, batch_sequences: 128, gpus: 128}
  - {name: Evaluation, gpu_hours: 4000, gpus: 32}
  - {name: Storage, cost_usd: 8k}
