"""A base for methods that take noise rates as an input."""

from typing import Any, Literal

from pydantic import field_validator

from noisybench.contracts import Method, Need, Rates, Task, Trainer, option
from noisybench.toolkit.anchors import anchor_rates, dual_t_rates
from noisybench.toolkit.flip_rates import invertible
from noisybench.toolkit.out_of_fold import out_of_fold_logits
from noisybench.toolkit.rates import per_label
from noisybench.toolkit.reweighting import warm_up
from noisybench.toolkit.tails import tail_rates

_FOLDS = 3


class RateMethod(Method):
    """Its rates are estimated from the noisy rows alone unless `rates=true`, which boards mark."""

    rates: Literal["pooled", "anchors", "dual-t", "true"] = option(
        "pooled",
        "Estimated for all labels together (pooled) or for each (anchors, dual-t), or the injected ones (true)",
    )
    rate_epochs: int = option(10, "Epochs of each network from which rates are estimated", ge=1)

    @field_validator("rates", mode="before")
    @classmethod
    def _true_may_be_a_boolean(cls, value: Any) -> Any:
        """As a grid file's `rates = true` is."""
        return "true" if value is True else value

    def needs(self) -> set[Need]:
        return {"rates"} if self.rates == "true" else set()

    def noise_rates(self, task: Task, trainer: Trainer) -> tuple[Rates, list[str]]:
        """One pair for each label, with a sum below 1, and warnings for the diagnostics.

        Estimates are of all training rows. The injected rates are those of the corrupted rows, and
        are used as they are: the task tells neither which rows were left clean nor how many.
        """
        if self.rates == "true":
            rates = task.true_rates
        elif self.rates == "pooled":
            rates = tail_rates(out_of_fold_logits(task, trainer, _FOLDS, self.rate_epochs), task.labels)
        else:
            probabilities = warm_up(task, trainer, self.rate_epochs).probabilities
            rates = anchor_rates(probabilities) if self.rates == "anchors" else dual_t_rates(probabilities, task.labels)
        return invertible(per_label(rates, len(task.label_names)))
