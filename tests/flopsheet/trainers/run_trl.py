"""Build a tiny model in ./model, and run TRL's SFT script on each config named. It needs the trainer environment."""

import sys
from pathlib import Path

from tokenizers import ByteLevelBPETokenizer
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl.scripts import sft

CHATML = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\n' + message.content + '<|im_end|>\n' }}"
    "{% endfor %}"
)

bpe = ByteLevelBPETokenizer()
corpus = [Path("words.txt").read_text(), *["user", "assistant"] * 100]
bpe.train_from_iterator(corpus, vocab_size=320, special_tokens=["<|im_start|>", "<|im_end|>"])
bpe.save("bpe.json")
tokenizer = PreTrainedTokenizerFast(tokenizer_file="bpe.json", eos_token="<|im_end|>", chat_template=CHATML)
tokenizer.save_pretrained("model")
shape = LlamaConfig(
    vocab_size=len(tokenizer),
    hidden_size=64,
    intermediate_size=64,
    num_hidden_layers=1,
    num_attention_heads=1,
)
LlamaForCausalLM(shape).save_pretrained("model")

for config in sys.argv[1:]:
    sft.main(*sft.make_parser().parse_args_and_config(["--config", config]))
