"""From frames to visits. Nothing here knows a gallery: `visit.Judge` stands for one.

sources → orientation and detector → samples → tracker → watcher → results

`visit` is the state machine that the tracker and the watcher both drive.
"""
