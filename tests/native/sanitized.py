"""As `sitecustomize`, has Python and its children load another build of the extension."""

import importlib.util
import os
import sys

_spec = importlib.util.spec_from_file_location("envbatch._core", os.environ["SANITIZED_CORE"])
sys.modules["envbatch._core"] = _core = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(_core)
