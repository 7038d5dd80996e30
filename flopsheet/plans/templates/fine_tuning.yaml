name: Fine-tuning an 8B model
margin: 25%
budget: $3,000
defaults: {gpu: h100, gpus: 8, model: llama-3.1-8b, workload: sft, tokens_per_example: 1000}
stages:
  - {name: Data labeling, cost_usd: 1000}
  - {name: LoRA search, axes: {learning rate: 5, rank: 3}, per_trial: {seeds: 2}, parallel: 4, method: lora, examples: 50k, gpus: 1}
  - {name: Data ablations, runs: 8, parallel: 1, examples: 100k}
  - {name: Main run, examples: 1M, passes: 2}
  - {name: DPO, runs: 3, parallel: 1, workload: dpo, examples: 50k}
  - {name: Evaluation, gpu_hours: 60}
