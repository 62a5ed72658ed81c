"""From drift to fixed: one job side by side, and the records to send again."""
