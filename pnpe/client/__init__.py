"""The service's routes as Python methods."""

from pnpe.client.client import Client

__all__ = ["Client"]
