"""The default criterion, under which held-out rows choose the model."""

from contextlib import suppress
from typing import Literal, Self

from pydantic import Field

from featsieve.costs import Cost
from featsieve.criteria.any_model import AnyModel, ModelChoice
from featsieve.criteria.base import PREPARED_BYTES, Scorer, Shape
from featsieve.criteria.cross_validated.base import CrossValidated
from featsieve.criteria.cross_validated.classifier import Classifier
from featsieve.criteria.cross_validated.fold import SplitModel
from featsieve.criteria.usual_models import usual_models
from featsieve.data.columns.design import Design
from featsieve.data.rows.samples import Split
from featsieve.data.table import TableInfo
from featsieve.errors import SpecError

_SHARED_SETTINGS = ("scoring", "positive_class", "cost_matrix")


class BestModel(Classifier):
    """The highest cross-validated score of several models, on the same folds. The result names the one that won."""

    name: Literal["auto"] = "auto"
    """Which criterion."""
    models: list[ModelChoice] = Field(default_factory=list, max_length=12)
    """The models. By default linear ones, nearest neighbours and boosting. They take this criterion's scoring and
    folds, and keep their own `cv.max_rows`."""

    tasks = ("classification", "regression", "survival")
    weighs_rows = True
    iterative = True

    @property
    def members(self) -> list[CrossValidated]:
        """`models`, each scored as this criterion is."""
        if self._custom:
            return [model.with_custom_score(*self._custom) for model in self.models]
        return list(self.models)

    def resolve(self, info: TableInfo, field: str = "criterion") -> Self:
        resolved = super().resolve(info, field)
        if self.models:
            named = enumerate(self.models)
            resolved.models = [resolved._adopted(model, info, f"{field}.models.{place}") for place, model in named]
            return resolved
        resolved.models = []
        for model in usual_models(info, resolved):
            # One that cannot serve this table, such as neighbours on a handful of rows, just does not compete.
            with suppress(SpecError):
                resolved.models.append(resolved._adopted(model, info, field))
        return resolved

    def _adopted(self, model: AnyModel, info: TableInfo, field: str) -> AnyModel:
        if info.task not in model.tasks:
            raise SpecError(field, f"{model.name} cannot predict {info.target_kind.noun}")
        if info.row_weight and not model.weighs_rows:
            raise SpecError(field, f"{model.name} cannot weigh rows by {info.row_weight!r}")
        shared = {name: getattr(self, name) for name in _SHARED_SETTINGS if name in type(model).model_fields}
        caps = [rows for rows in (model.cv.max_rows, self.cv.max_rows) if rows]
        cv = self.cv.model_copy(update={"max_rows": min(caps, default=None)})
        return model.model_copy(update={**shared, "cv": cv}).resolve(info, field)

    def holds_every_column(self, shape: Shape) -> bool:
        """Its scorer prepares just the columns that a batch names, where all would take too much."""
        return True

    def column_bytes(self, shape: Shape) -> float:
        return sum(model.column_bytes(shape) for model in self.models)

    def keeps_folds(self, shape: Shape) -> bool:
        """Whether every model stays prepared on every column, for a search that scores many subsets."""
        return not shape.few_subsets and self.column_bytes(shape) * shape.columns <= PREPARED_BYTES

    def preparing_seconds(self, shape: Shape, columns: float) -> float:
        return super().preparing_seconds(shape, columns) if self.keeps_folds(shape) else 0.0

    def cost(self, shape: Shape, size: float) -> Cost:
        costs = [model.prepared_cost(shape, size) for model in self.models]
        edit = sum(each.edit for each in costs)
        fresh = sum(each.fresh for each in costs)
        batch = sum(each.batch for each in costs)
        # Unless they are kept, the models take turns, and so do the folds of each.
        memory = self.trial_cost(shape, *self.cv.fold_rows(shape.rows, shape.groups), size)[1]
        if self.keeps_folds(shape):
            return Cost(edit, fresh, batch, memory + self.column_bytes(shape) * shape.columns)
        a_column = super().preparing_seconds(shape, 1)
        return Cost(edit + a_column, fresh + size * a_column, batch + size * a_column, memory)

    def trial_cost(self, shape: Shape, train: float, test: float, size: float) -> tuple[float, float]:
        """Of whichever model wins: the mean time, and the most memory."""
        seconds, memory = zip(*(model.trial_cost(shape, train, test, size) for model in self.models), strict=True)
        return sum(seconds) / len(seconds), max(memory)

    def prepare(self, design: Design) -> Scorer:
        from featsieve.criteria.cross_validated.best_scorer import BestScorer

        shape = Shape(len(design.samples), design.width, 1, design.samples.structure.unit_count or None)
        return BestScorer(self.members, design, self.keeps_folds(shape))

    def on_split(self, design: Design, split: Split) -> SplitModel:
        from featsieve.criteria.cross_validated.best_scorer import BestOnSplit

        return BestOnSplit(self.members, design, split)
