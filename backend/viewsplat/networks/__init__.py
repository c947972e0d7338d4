"""The methods `spf`, `spfv2` and `spfv2l`: the paper's transformers, which take its authors' checkpoints."""
