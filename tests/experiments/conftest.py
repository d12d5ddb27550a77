"""The stand-in phone, which must end as it began."""

from tests.phone.conftest import phone

__all__ = ["phone"]
