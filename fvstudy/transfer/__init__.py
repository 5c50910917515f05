"""Delexicalization and teacher-student distillation (Mithun et al., NAACL 2021)."""
