"""What users of other tools would write. Nothing here imports lect."""
