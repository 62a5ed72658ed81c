"""Running unattended: the steps of a scheduled check, alerts, and what to announce."""
