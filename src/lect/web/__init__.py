"""The pages and JSON API of `lect serve`."""

from lect.web.app import create_app
from lect.web.server import run_server
from lect.web.settings import Settings

__all__ = ["Settings", "create_app", "run_server"]
