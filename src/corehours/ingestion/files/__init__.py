"""Reading files: which ones a PATH stands for, their identity through rotation, and their chunks."""
