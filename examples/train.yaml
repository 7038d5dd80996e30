# A made-up Axolotl config: LoRA on Llama 3.1 8B.
base_model: meta-llama/Llama-3.1-8B-Instruct
adapter: lora
lora_r: 32
lora_target_linear: true

datasets:
  - path: example-org/support-chats
    type: chat_template
sequence_len: 4096
sample_packing: true

micro_batch_size: 2
gradient_accumulation_steps: 4
num_epochs: 3
learning_rate: 1e-4
gradient_checkpointing: true
output_dir: ./outputs/support
