"""Packet captures: pcap and pcapng, with PCAPdroid's app names."""

from tracemix.recorder.formats.pcap.parse import FORMAT, parse_capture

__all__ = ["FORMAT", "parse_capture"]
