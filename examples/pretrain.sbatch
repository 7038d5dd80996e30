#!/bin/bash
# A made-up Megatron-LM job: a 1.2B model on two nodes.
#SBATCH --nodes=2
#SBATCH --gres=gpu:h100:8
#SBATCH --time=24:00:00

SEQ_LEN=${SEQ_LEN:-4096}
MODEL=(
    --num-layers 16 --hidden-size 2048 --ffn-hidden-size 8192 --swiglu
    --num-attention-heads 32 --group-query-attention --num-query-groups 8
    --vocab-size 128256
)

srun torchrun --nnodes "$SLURM_NNODES" --nproc_per_node 8 pretrain_gpt.py "${MODEL[@]}" \
    --seq-length "$SEQ_LEN" --micro-batch-size 2 --global-batch-size $((16 * 16)) \
    --train-iters 20000 --bf16 --use-distributed-optimizer
