# A made-up change to train.yaml, for `flopsheet diff`.
base_model: meta-llama/Llama-3.1-8B-Instruct
adapter: qlora
lora_r: 32
lora_target_linear: true

datasets:
  - path: example-org/support-chats
    type: chat_template
sequence_len: 4096
sample_packing: true

micro_batch_size: 2
gradient_accumulation_steps: 4
num_epochs: 4
learning_rate: 1e-4
gradient_checkpointing: true
output_dir: ./outputs/support
