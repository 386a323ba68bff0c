"""Clustering methods with the interface of scikit-learn."""

import lazy_loader

# The names are listed in __init__.pyi, and each is imported when it is first used.
_find, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = ["AutoCluster", *_names]


def __getattr__(name: str) -> object:
    if name == "AutoCluster":  # it stands on the layers above, but users look for it here
        from sortal.discover.estimator import AutoCluster

        return AutoCluster
    return _find(name)


def __dir__() -> list[str]:
    return __all__
