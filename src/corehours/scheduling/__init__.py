"""Choosing a queue, replaying a period, and the distance between two schedules."""
