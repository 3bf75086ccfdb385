"""Exchanging commits with remotes, and mounting team stores."""
