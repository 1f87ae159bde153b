"""Hetero's functions as operators of `torch.library`, in `torch.ops.hetero`."""
