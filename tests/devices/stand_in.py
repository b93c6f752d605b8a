"""torch's meta device as a stand-in for a GPU: it holds no values, but shows what is placed where."""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
# A GPU lets these take tensors from the host as well.
_CROSSING = {aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}
# These have an output whose size the host must wait to learn.
_SIZED_BY_VALUES = {aten.nonzero, aten.masked_select, aten._unique2, aten.unique_consecutive, aten.bincount}


class StandIn(TorchDispatchMode):
    """Fails on an operation that mixes devices, and lists the host's reads during training steps."""

    def __init__(self):
        super().__init__()
        self.in_step = False
        self.steps = 0
        self.waits = []

    @contextmanager
    def stepping(self):
        self.in_step = True
        yield
        self.in_step = False

    def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
        keywords, operation = keywords or {}, function.overloadpacket
        tensors = [value for value in tree_leaves((arguments, keywords)) if isinstance(value, torch.Tensor)]
        if not any(tensor.is_meta for tensor in tensors):
            return function(*arguments, **keywords)
        if operation not in _CROSSING:
            assert all(tensor.is_meta or tensor.ndim == 0 for tensor in tensors), f"{function} mixes devices"
        masked = operation is aten.index and any(t.is_meta and t.dtype == torch.bool for t in tensors[1:])
        to_host = operation is aten._to_copy and keywords.get("device") == torch.device("cpu")
        if masked or to_host or operation in _SIZED_BY_VALUES or operation is aten._local_scalar_dense:
            self.waits += [function] * self.in_step
            return self._on_made_up_values(function, arguments, keywords, to_host)
        if operation in (aten._fused_adam_, aten._fused_adamw_, aten._fused_sgd_):
            self.steps += 1
            return None
        return function(*arguments, **keywords)

    @staticmethod
    def _on_made_up_values(function, arguments, keywords, to_host):
        def made_up(tensor):
            values = torch.rand(tensor.shape) if tensor.is_floating_point() else torch.zeros(tensor.shape)
            return (torch.ones(tensor.shape) if tensor.dtype == torch.bool else values).to(tensor.dtype)

        result = function(*torch.utils._pytree.tree_map_only(torch.Tensor, made_up, arguments), **keywords)
        return result if to_host else torch.utils._pytree.tree_map_only(torch.Tensor, lambda t: t.to("meta"), result)
