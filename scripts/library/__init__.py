"""Records the library's traces again: python -m scripts.library [NAME...]"""
