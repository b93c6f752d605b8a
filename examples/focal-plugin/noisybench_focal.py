from noisybench.contracts import LossMethod, hookimpl, option


class Focal(LossMethod):
    """Focal loss: BCE that discounts the pairs it already gets right."""

    name = "focal"
    gamma: float = option(2.0, "How strongly easy pairs are discounted", ge=0, search=(0.0, 4.0))

    def loss(self, logits, targets):
        from torch.nn.functional import logsigmoid  # here, so that `noisybench list` stays quick

        log_p = logsigmoid((2 * targets - 1) * logits)
        return -((1 - log_p.exp()).clamp(min=1e-8) ** self.gamma) * log_p


@hookimpl
def noisybench_methods():
    return [Focal]
