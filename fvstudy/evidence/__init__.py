"""Precise evidence with a deep Q-network (Wan et al., ACL 2021)."""
