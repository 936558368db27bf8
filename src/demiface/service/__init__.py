"""The HTTP service and its page."""

from demiface.errors import UsageError

try:
    import fastapi  # noqa: F401
    import python_multipart  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError as missing:
    raise UsageError(
        "missing_extra", 'The service needs FastAPI. In demiface\'s folder, run: pip install ".[serve]"'
    ) from missing

from demiface.service.app import create_app
from demiface.service.settings import Settings

__all__ = ["Settings", "create_app"]
