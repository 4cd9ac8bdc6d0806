"""The operator's side of paired doors: their files, pushes, commands and recovery. Nothing here prints."""
