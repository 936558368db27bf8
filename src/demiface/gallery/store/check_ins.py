"""The log's earlier address, until `watching` and `syncing` import it from `gallery.check_ins`."""

from demiface.gallery.check_ins.recording import record
from demiface.gallery.check_ins.retention import drop_old

__all__ = ["drop_old", "record"]
