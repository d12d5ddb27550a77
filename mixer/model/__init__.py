"""App models: learnt from several traces of one app, they give new traces of any length."""
