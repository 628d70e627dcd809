"""Changes a client's file: plans an edit, writes it with a backup, and takes it back."""
