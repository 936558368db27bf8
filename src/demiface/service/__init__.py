"""The HTTP service and its page."""

from demiface.errors import missing_extra

try:
    import fastapi  # noqa: F401
    import python_multipart  # noqa: F401
    import uvicorn  # noqa: F401
except ImportError as missing:
    raise missing_extra("The service needs FastAPI.", "serve") from missing

from demiface.service.app import create_app
from demiface.service.settings import Settings

__all__ = ["Settings", "create_app"]
