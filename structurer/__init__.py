"""Find the hidden fields of raw texts, write them as XML, and search inside them.

`__init__.pyi` lists the public names. Each is imported on first use, so that searching never loads numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
