"""Logs of power meters, and power_profile.xml."""
