"""A base for backbones whose training users can adjust."""

from typing import Literal

from noisybench.contracts import Backbone, Recipe, option


class TunableBackbone(Backbone):
    """Its options change the fields of the same name in `usual_recipe`."""

    learning_rate: float | None = option(None, "Adam's learning rate, in place of the usual", gt=0)
    batch_size: int | None = option(None, "Rows in a batch, in place of the usual", ge=2)
    weight_decay: float | None = option(None, "L2 penalty on matrices, in place of the usual", ge=0)
    patience: int | None = option(None, "Stop after this many epochs without progress; 0 never stops", ge=0)
    averaging: Literal["off", "swa", "ema"] | None = option(None, "Weight averaging, in place of the usual")
    average_from: int | None = option(None, "The first averaged epoch, counted from 0", ge=0)

    def usual_recipe(self) -> Recipe:
        return Recipe()

    def recipe(self) -> Recipe:
        changes = self.model_dump(include=set(TunableBackbone.model_fields), exclude_none=True)
        if self.patience is not None:
            changes |= {"patience": self.patience or None, "patience_steps": 0}
        return self.usual_recipe().model_copy(update=changes)
