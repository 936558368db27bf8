"""Enrolment, and the checks that keep one person under one name."""
