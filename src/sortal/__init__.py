"""Find the groups in a table, describe each in a sentence, and say whether they are real."""

import lazy_loader

from sortal import forks  # noqa: F401 (it notes which process this is)

# The names are listed in __init__.pyi, and each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
