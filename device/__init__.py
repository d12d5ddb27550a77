"""A phone over adb: choosing it, its abilities, and changes with their undo."""
