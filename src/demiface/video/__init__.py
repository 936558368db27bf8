"""Turns a camera's frames into visits. A visit is one person's time in view.

Each frame passes through these modules, in this order:

1. `sources` decodes it, and `orientation` and `detector` find its faces.
2. `samples` embeds each face, and `tracker` assigns it to a visit, which is the state machine in `visit`.
3. `watcher` searches for each visit's best frames, and returns the types in `results`.

A visit's "line" is the one `Visit` that is reported for it. This package does not import the gallery: the
caller passes in a function that searches it (`visit.Judge`).
"""
