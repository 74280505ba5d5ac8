"""The base of estimators, which follows scikit-learn's conventions without importing it."""

import inspect
from typing import Any, ClassVar, Self

from lect.core.errors import unknown

DEFAULT_SEED = 0


class Estimator:
    """Settings are the constructor's arguments, kept as given. Fitted attributes end in `_`."""

    role: ClassVar[str | None] = None
    """'classifier', 'regressor' or 'transformer', for scikit-learn's tags."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self._defaults():
                raise unknown("setting", name, self._defaults(), type(self).__name__)
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = [
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and not name.startswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        supervised = self.role in ("classifier", "regressor")
        return utils.Tags(
            estimator_type=self.role if supervised else None,
            target_tags=utils.TargetTags(required=supervised),
            classifier_tags=utils.ClassifierTags() if self.role == "classifier" else None,
            regressor_tags=utils.RegressorTags() if self.role == "regressor" else None,
            transformer_tags=utils.TransformerTags() if self.role == "transformer" else None,
        )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
