"""Real architectures, small enough to build in a test."""

WORDS = ["the", "a", "red", "blue", "cat", "dog", "runs", "sleeps", "at", "night", "##s"]
TEXTS = ["cat", "the red dog runs at night", "a blue cat", "dogs", "the cat sleeps at night the dog runs", "a cat"]
MAX_TOKENS = 16


def save_tiny(kind, folder, seed=1):
    import torch
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    vocabulary = {token: i for i, token in enumerate(["[UNK]", "[PAD]", "[CLS]", *WORDS])}
    pieces = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    pieces.post_processor = processors.TemplateProcessing(single="[CLS] $A", special_tokens=[("[CLS]", 2)])
    # As with many real decoders, this Llama has no padding token and asks for padding on the left.
    special = {"padding_side": "left"} if kind == "llama" else {"pad_token": "[PAD]"}
    special |= {"model_max_length": MAX_TOKENS} if kind == "t5" else {}
    hf.PreTrainedTokenizerFast(tokenizer_object=pieces, unk_token="[UNK]", **special).save_pretrained(folder)

    size = {"vocab_size": len(vocabulary), "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    usual = size | {"intermediate_size": 32, "max_position_embeddings": MAX_TOKENS}
    bart = {"decoder_layers": 1, "decoder_attention_heads": 2, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    makers = {
        "bert": lambda: hf.BertForMaskedLM(hf.BertConfig(**usual)),
        "roberta": lambda: hf.RobertaModel(hf.RobertaConfig(**usual | {"max_position_embeddings": MAX_TOKENS + 2})),
        "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**usual)).to(torch.bfloat16),
        "t5": lambda: hf.T5ForConditionalGeneration(
            hf.T5Config(vocab_size=len(vocabulary), d_model=16, d_kv=8, d_ff=32, num_layers=2, num_heads=2)
        ),
        "bart": lambda: hf.BartModel(hf.BartConfig(**size, **bart, max_position_embeddings=MAX_TOKENS)),
    }
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        makers[kind]().save_pretrained(folder)
    return str(folder)


def save_vision(kind, folder):
    """A model of images that are 16 pixels wide, or one side of an image-text model."""
    import torch
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    vocabulary = {token: i for i, token in enumerate(["[UNK]", "<s>", *WORDS, "</s>"])}
    pieces, end = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]")), vocabulary["</s>"]
    pieces.pre_tokenizer = pre_tokenizers.Whitespace()
    pieces.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 1), ("</s>", end)])
    size = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    ids = {"bos_token_id": 1, "eos_token_id": end, "pad_token_id": end}
    text = size | ids | {"vocab_size": len(vocabulary), "max_position_embeddings": MAX_TOKENS}
    vision = size | {"image_size": 16, "patch_size": 8}
    makers = {
        "clip": lambda: hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=vision, projection_dim=12)),
        "clip-text": lambda: hf.CLIPTextModelWithProjection(hf.CLIPTextConfig(**text, projection_dim=12)),
        "clip-vision": lambda: hf.CLIPVisionModelWithProjection(hf.CLIPVisionConfig(**vision, projection_dim=12)),
        "vit": lambda: hf.ViTForImageClassification(hf.ViTConfig(**vision)),
        "resnet": lambda: hf.ResNetModel(hf.ResNetConfig(embedding_size=4, hidden_sizes=[8, 12], depths=[1, 1])),
    }
    with torch.random.fork_rng():
        torch.manual_seed(1)
        makers[kind]().save_pretrained(folder)
    hf.PreTrainedTokenizerFast(tokenizer_object=pieces, unk_token="[UNK]", pad_token="</s>").save_pretrained(folder)
    hf.ViTImageProcessorPil(size={"height": 16, "width": 16}).save_pretrained(folder)
    return str(folder)


def save_decoder(folder, *, is_sentencepiece=False, adds_start=False, special=("bos_token", "eos_token")):
    """A GPT-2 whose words differ after a space. NumPy draws its weights, so stored vectors of it stay true."""
    import numpy as np
    import torch
    import transformers as hf
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    space = "▁" if is_sentencepiece else "Ġ"
    words = [start + word for word in WORDS[:-1] for start in ("", space)]
    merges = [(word[:end], word[end]) for word in sorted(words, reverse=True) for end in range(1, len(word))]
    letters = ["▁", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokens = dict.fromkeys(["<s>", "</s>", *letters, *map("".join, merges)])
    pieces = Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, list(dict.fromkeys(merges))))
    if is_sentencepiece:  # as in Llama 2, where a further space would be a token of its own
        pieces.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        pieces.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if adds_start:
        pieces.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    named = {name: {"bos_token": "<s>", "eos_token": "</s>"}[name] for name in special}
    hf.PreTrainedTokenizerFast(tokenizer_object=pieces, **named).save_pretrained(folder)

    sizes = {"vocab_size": len(tokens), "n_positions": MAX_TOKENS, "n_embd": 16, "n_layer": 2, "n_head": 2}
    with torch.random.fork_rng():
        model = hf.GPT2LMHeadModel(hf.GPT2Config(**sizes, bos_token_id=None, eos_token_id=None))
    random = np.random.RandomState(0)
    for _, weight in sorted(model.named_parameters()):
        weight.data = torch.tensor(random.normal(0, 0.4, weight.shape), dtype=torch.float32)
    model.save_pretrained(folder)
    return str(folder)


def save_pipeline(base, folder):
    """Built like GTR-T5, with a default prompt as well."""
    from sentence_transformers.sentence_transformer import modules

    steps = [modules.Transformer(base), modules.Pooling(16), modules.Dense(16, 6), modules.Normalize()]
    return save_steps(steps, folder, prompts={"query": "the "}, default_prompt_name="query")


def save_steps(steps, folder, **options):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(modules=steps, **options).save(str(folder), create_model_card=False)
    return str(folder)
