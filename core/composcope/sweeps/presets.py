"""The named sweeps, each with its title and models. The command's help reads this without loading NumPy."""

from composcope.encoders.spec import DEFAULT_MODEL

PRESETS = {
    "minilm-layers": ("MiniLM's layers", [DEFAULT_MODEL]),
    "families": ("SBERT, GPT-2 and SmolLM2", [DEFAULT_MODEL, "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M"]),
    "multiberts": (
        "MultiBERTs checkpoints",
        [f"google/multiberts-seed_0-step_{step}k,pooling=cls" for step in (0, 20, 40, 100, 1000, 2000)],
    ),
    "pythia": (
        "Pythia-70m checkpoints",
        [f"EleutherAI/pythia-70m@step{step}" for step in (0, 512, 3000, 13000, 43000, 143000)],
    ),
}
