"""From frames to visits. Nothing here knows a gallery: `deciding.Judge` stands for one.

sources (files, streams, frames) → detecting → samples → tracking → deciding → visits
"""
