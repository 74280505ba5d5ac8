"""The base of estimators, which follows scikit-learn's conventions without importing it."""

import inspect
from typing import Any, ClassVar, Self

from lect.core.errors import check_choice, unknown

DEFAULT_SEED = 0


class Estimator:
    """Settings are the constructor's arguments, kept as given. Fitted attributes end in `_`."""

    role: ClassVar[str | None] = None
    """'classifier', 'regressor' or 'transformer', for scikit-learn's tags."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Give the settings.

        Args:
            deep: Not used.

        Returns:
            The constructor's arguments by name.

        Example::

            model.get_params()["seed"]
        """
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        """Change settings, for the next `fit`.

        Args:
            params: Any of the constructor's arguments.

        Returns:
            The estimator.

        Example::

            model.set_params(seed=1)
        """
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

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata scikit-learn should route to `fit`.

        Args:
            requests: For `groups` or `sample_weight`: True, False, or the name it is passed under.

        Returns:
            The estimator.

        Example::

            lect.TextClassifier().set_fit_request(groups=True)
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata scikit-learn should route to `score`.

        Args:
            requests: For `sample_weight`: True, False, or the name it is passed under.

        Returns:
            The estimator.

        Example::

            lect.TextClassifier().set_score_request(sample_weight=True)
        """
        return self._request("score", requests)

    def _request(self, method: str, requests: dict[str, bool | str | None]) -> Self:
        routing = self.get_metadata_routing()
        for name, alias in requests.items():
            check_choice("metadata", name, getattr(routing, method).requests)
            getattr(routing, method).add_request(param=name, alias=alias)
        self._metadata_request = routing  # the name that scikit-learn's clone copies
        return self

    def get_metadata_routing(self) -> Any:
        """Tell scikit-learn which metadata the estimator takes.

        Returns:
            A `MetadataRequest`.

        Example::

            model.get_metadata_routing().fit.requests
        """
        from sklearn.utils.metadata_routing import MetadataRequest

        routing, chosen = MetadataRequest(type(self).__name__), vars(self).get("_metadata_request")
        for method in ("fit", "score"):
            taken = inspect.signature(getattr(self, method, lambda: None)).parameters
            for name in set(taken) & {"groups", "times", "sample_weight"}:
                alias = None if chosen is None else getattr(chosen, method).requests[name]
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
