name: 3B proposal
margin: 20%
budget: $60,000
defaults: {gpu: a100}
stages:
  - {name: Scaling ladder, params: [70M, 160M, 410M, 1B, 1.4B], tokens_per_param: 20, gpus: 8}
  - {name: Ablations, runs: 24, parallel: 1, params: 400M, tokens: 20B, gpus: 8}
  - {name: Main run, params: 3B, tokens: 300B, gpus: 16}
  - {name: Long context, params: 3B, tokens: 20B, seq_len: 32768, gpus: 16}
  - {name: SFT, runs: 6, parallel: 1, workload: sft, params: 3B, examples: 500k, tokens_per_example: 1000, passes: 2, gpus: 8}
  - {name: RL, runs: 4, parallel: 1, workload: grpo, params: 3B, steps: 500, prompts_per_step: 256, response_tokens: 2000, gpus: 16}
  - {name: Evaluation, gpu_hours: 500, gpus: 8}
  - {name: Storage, cost_usd: 300}
