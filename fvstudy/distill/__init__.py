"""Paper 2: delexicalization and teacher-student distillation, for transfer between domains.

Mithun et al., "Data and Model Distillation as a Solution for Domain-transferable Fact
Verification", NAACL 2021. Delexicalization, the paper's "data distillation", masks each entity with
a tag such as `personC1`. In "model distillation", a student that reads the masked text is trained
together with a teacher that reads the original.

    from fvstudy import distill

    masked = distill.mask(dataset, "oa-ner")
    student = distill.train(train, dev, method="ts", scheme="oa-ner")
    labels = student.predict(test)

The files, with the method's in the paper's order:

  api.py          `mask`, `train`, `load` and `Student`, for any rows and labels
  rows.py         reads and checks those rows
  masking.py      replaces mentions with tags, aligned between claim and evidence (section 2.1)
  schemes.py      the three masking schemes of Table 2, which use the next three files
  entities.py     names and numbers, for the overlap-aware NER scheme (OA-NER)
  supersenses.py  supersenses of nouns and verbs, for OA-NER + SS
  figer.py        fine-grained entity types, for FIGER
  student.py      the classifier, the consistency loss and training (sections 2.2 and 2.3)
  pairs.py        FEVER and FNC-1 as claim-evidence pairs (section 3.1)
  labels.py       the mapping of labels between the domains (section 3.1)
  attention.py    where the classifiers attend (section 3.4, Table 3)
  settings.py     the hyperparameters
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fvstudy.distill.api import Student, load, mask, train

__all__ = ["Student", "load", "mask", "train"]


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that the settings can be read without torch."""
    if name in __all__:
        return getattr(import_module("fvstudy.distill.api"), name)
    raise AttributeError(f"module 'fvstudy.distill' has no attribute '{name}'")


def __dir__() -> list[str]:
    """List the public names, for completion in a notebook."""
    return __all__
