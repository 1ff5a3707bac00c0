"""`TMVA`, which stands in for `ROOT.TMVA` in a ported script."""

from typing import Any

import pytmva
from pytmva.errors import suggest
from pytmva.tmva.config import Config, gConfig

__all__ = ["TMVA", "gConfig"]

_IMPORTED_ON_USE = (
    "CrossValidation",
    "DataLoader",
    "Factory",
    "Reader",
    "Types",
    "TMVAGui",
    "TMVAMultiClassGui",
    "TMVARegGui",
)


class Tools:
    """TMVA scripts start with `TMVA.Tools.Instance()` to load its library; here none is needed."""

    @classmethod
    def Instance(cls) -> "Tools":
        return cls()


class _Namespace:
    Config = Config
    Tools = Tools
    gConfig = staticmethod(gConfig)

    def __getattr__(self, name: str) -> Any:
        if name not in _IMPORTED_ON_USE:
            raise AttributeError(f"pytmva has no TMVA.{name}.{suggest(name, dir(self))}")
        return getattr(pytmva, name)

    def __dir__(self) -> list[str]:
        return [*_IMPORTED_ON_USE, "Config", "Tools", "gConfig"]


TMVA = _Namespace()
