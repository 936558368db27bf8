"""The log: who was recognised, when, where and how."""
