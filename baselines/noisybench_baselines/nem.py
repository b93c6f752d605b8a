"""nEM: expectation-maximisation, with the clean labels as the hidden variables.

The noise rates are a fixed input. The E-step sets each pair's target to the posterior of its true
value, given the network's probability and the observed value. The M-step is an epoch of BCE
against those targets. The targets start as the observed labels.
"""

from torch import Tensor, nn

from noisybench.contracts import Diagnostics, Fitted, Task, Trainer, option
from noisybench.toolkit.flip_rates import Channel
from noisybench.toolkit.rate_methods import RateMethod
from noisybench_baselines.warmups import usually, warmup_epochs

_USUAL_WARMUP = 3


class Nem(RateMethod):
    citation = (
        "Chen, Zhang, Mao, Guo and Xu. Uncover the Ground-Truth Relations in Distant Supervision: A Neural "
        "Expectation-Maximization Framework. EMNLP 2019."
    )
    faithfulness = "adapted"
    departures = (
        "The rates are estimated. The authors set them by hand, for one relation-extraction dataset.",
        "The first phase, on the observed labels, lasts whole epochs: an E-step on a network that still predicts "
        "the label frequencies erases the positives. After it, an E-step follows each epoch, not each 2,000 updates.",
        "The posterior is computed on logits, without the authors' floor of 1e-5, which lowers a certain positive.",
        "The network and optimiser are the backbone's. The settings of the 2023 journal version were not available.",
    )

    warmup: int | None = option(
        None, f"Epochs on the observed labels before the first E-step; {usually(_USUAL_WARMUP)}", ge=1, search=(1, 12)
    )

    def fit(self, task: Task, trainer: Trainer) -> Fitted:
        rates, warnings = self.noise_rates(task, trainer)
        channel, observed = Channel.of(rates, trainer), trainer.tensor(task.labels)
        targets, first = observed.float(), trainer.network()
        warmup = warmup_epochs(self.warmup, _USUAL_WARMUP, first)

        def posterior(network: nn.Module) -> Tensor:
            return channel.posterior(trainer.infer(network), observed)

        def e_step(network: nn.Module, epoch: int) -> None:
            if epoch + 1 >= warmup:
                targets.copy_(posterior(network))

        model = trainer.train(
            network=first, targets=targets, warmup=warmup, observers=[e_step], memory={"targets": targets}
        )
        corrected = posterior(model.network).cpu().numpy()
        return Fitted(model, Diagnostics(corrected=corrected, rates=rates, warnings=warnings))
