"""The Frida agent that records a process from inside, and the decoder of its log."""
