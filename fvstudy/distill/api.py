"""Masks any rows, and trains, saves and applies a student on them, with no study around it.

Rows are a `datasets.Dataset` or a list of mappings, with a `claim`, its `evidence`, and a `label`
for training. For other names, give `columns={"claim": "hypothesis", "evidence": "premise"}`.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from fvstudy.data.sampling import balanced_stream
from fvstudy.distill.entities import NerOptions, save_entity_tagger
from fvstudy.distill.masking import Mentions, Spelling, as_words, mask_texts
from fvstudy.distill.rows import Columns, Label, Rows
from fvstudy.distill.schemes import TAGGERS, Masker, taggers_in
from fvstudy.distill.settings import (
    METHODS,
    PLAIN,
    ClassifierSettings,
    MaskSettings,
    TrainOptions,
)
from fvstudy.distill.student import (
    STANCE_CLASSIFIER,
    AfterUpdate,
    DevScore,
    Sample,
    StudentLoss,
    Teacher,
    dev_macro_f1,
    distillation_loss,
    most_probable,
    start_classifier,
    train_classifier,
)
from fvstudy.errors import StudyError
from fvstudy.models.classifier import TextClassifier
from fvstudy.models.hub import check_encoder, most_tokens
from fvstudy.models.pretrained import user_runtime
from fvstudy.models.runtime import Runtime
from fvstudy.models.training import Curve, SecondChoice, copy_weights
from fvstudy.storage import (
    MANIFEST,
    check_replaceable,
    load_json,
    read_manifest,
    replacing,
    save_json,
)

EPOCHS = 3  # the length of a training that is given no number of examples


@dataclass(frozen=True)
class Masking:
    """How a text is masked: the scheme, its taggers or NER options, and the spelling of a tag."""

    scheme: str
    runtime: Runtime
    taggers: str | Path | None = None
    ner: NerOptions | None = None  # for `oa-ner` without taggers
    spell: Spelling | None = as_words  # None: a caller's function, which a folder cannot hold

    @classmethod
    def of(
        cls,
        scheme: str,
        runtime: Runtime,
        taggers: str | Path | None,
        settings: dict[str, Any],
        spell: Spelling,
    ) -> "Masking":
        """Return the masking that a caller asks for, given any settings of `mask` by name."""
        ner = NerOptions.of(MaskSettings.of(**settings))
        if Path(ner.ner_model).is_dir():  # so that a saved student finds it from any folder
            ner = replace(ner, ner_model=str(Path(ner.ner_model).resolve()))
        if taggers and settings:
            raise StudyError(f"taggers have their own {min(settings)}; give it or them, not both")
        return cls(scheme, runtime, taggers, None if taggers else ner, spell)

    @cached_property
    def masker(self) -> Masker:
        """The scheme's masker. It is loaded on first use, as masked rows do not need it."""
        return Masker(self.scheme, taggers_in(self.taggers, self.scheme), self.runtime, self.ner)

    def obstacle(self) -> str | None:
        """Return why new text cannot be masked as the training text was, or None if it can."""
        if self.scheme not in TAGGERS:
            return f'only its notebook defines the scheme "{self.scheme}"'
        if not self.spell:
            return "its tags had a spelling of your own, which `load` takes as `spell`"
        if not (self.taggers or self.ner):
            return "it does not record its taggers, whose folder `load` takes as `taggers`"
        return None


def mask(
    rows: Any,
    scheme: str = "oa-ner",
    *,
    columns: Columns | None = None,
    taggers: str | Path | None = None,
    spell: Spelling = as_words,
    mentions: Mentions | None = None,
    spans: bool = False,
    runtime: Runtime | None = None,
    **settings: Any,
) -> Any:
    """Return the rows with each claim and its evidence delexicalized, and their other columns kept.

    `oa-ner` needs only a pretrained NER model, and takes the settings of `mask` by keyword, such as
    `ner_model`. `oa-ner+ss` and `figer` need `taggers`, a study's folder models/<profile>/taggers.
    `mentions` gives each text's spans to mask, in place of those that the scheme would find.
    `spell` writes a tag. With `spans`, two more columns such as `claim_spans` locate the tags.
    """
    read = Rows(rows, columns)
    pairs = read.texts()
    if mentions is None:
        masking = Masking.of(scheme, runtime or user_runtime("auto"), taggers, settings, spell)
        mentions = masking.masker.mentions(pairs)
    elif taggers or settings:
        raise StudyError(f"{min(settings, default='taggers')} has no use beside mentions; give one")
    elif absent := [text for pair in pairs for text in pair if text not in mentions]:
        raise StudyError(
            f"mentions lacks the text {absent[0]!r:.60}; give it a list, even if empty"
        )
    masked, changed = [mask_texts(*pair, mentions, spell) for pair in pairs], dict[str, Any]()
    for side, name in enumerate(map(read.theirs, ("claim", "evidence"))):
        changed[name] = [pair[side].text for pair in masked]
        if spans:
            changed[f"{name}_spans"] = [
                [{"start": tag.start, "end": tag.end, "type": tag.type} for tag in pair[side].tags]
                for pair in masked
            ]
    return read.with_columns(changed)


@dataclass(frozen=True, eq=False, repr=False)
class Student:
    """A trained classifier that masks its input as its training text was masked.

    `labels` are as the training rows had them, in the order of the columns of `probabilities`.
    `curve`, `teacher` and `target_chosen` come from `train`, and are not saved.
    """

    classifier: TextClassifier
    labels: list[Label]
    masking: Masking
    columns: Columns
    origin: ClassifierSettings | Path  # its training's settings, or the folder that it came from
    curve: Curve = field(default_factory=list)
    teacher: TextClassifier | None = None
    target_chosen: "Student | None" = None  # the checkpoint with the best `target_score`

    def __repr__(self) -> str:
        """Describe the student by its scheme and its labels."""
        return f"Student(scheme={self.masking.scheme!r}, labels={self.classifier.labels})"

    def probabilities(
        self, rows: Any, columns: Columns | None = None, masked: bool = False
    ) -> np.ndarray:
        """Return the probabilities [rows, labels]. With `masked`, the rows are read as they are.

        By default the columns have the names that they had in training.
        """
        pairs, masking = (
            Rows(rows, self.columns if columns is None else columns).texts(),
            self.masking,
        )
        if pairs and not masked and masking.scheme != PLAIN:
            if obstacle := masking.obstacle():
                raise StudyError(
                    f"this student cannot mask its input: {obstacle}. For rows that are masked "
                    "already, give masked=True"
                )
            pairs = masking.masker(pairs, masking.spell or as_words)
        return self.classifier.probabilities(pairs)

    def predict(
        self, rows: Any, columns: Columns | None = None, masked: bool = False
    ) -> list[Label]:
        """Return each row's most probable label, as a number if the training labels were."""
        return [self.labels[at] for at in most_probable(self.probabilities(rows, columns, masked))]

    def save(self, folder: str | Path, copy_taggers: bool = True) -> None:
        """Save the student to a folder that is new, empty, or holds a student to replace.

        Without `copy_taggers`, it records the path from that folder to the taggers instead.
        """
        folder, masking = Path(folder), self.masking
        check_replaceable(folder, STANCE_CLASSIFIER)
        taggers = masking.taggers if masking.scheme in TAGGERS else None
        details: dict[str, Any] = {"text": masking.scheme, "label_values": self.labels}
        details |= {"columns": self.columns, "own_spelling": masking.spell is not as_words}
        if taggers and not copy_taggers:
            details["taggers"] = os.path.relpath(Path(taggers).resolve(), folder.resolve())
        with replacing(folder) as draft:
            if isinstance(self.origin, Path):  # the weights in memory are rounded for inference
                shutil.copytree(self.origin, draft, ignore=shutil.ignore_patterns("taggers"))
                stored = load_json(draft / MANIFEST)
                stored.pop("taggers", None)
                save_json(stored | details, draft / MANIFEST)
            else:
                self.classifier.save(draft, STANCE_CLASSIFIER, self.origin, **details)
            if taggers and copy_taggers:
                source = taggers_in(taggers, masking.scheme) or Path(taggers)
                for name in {"oa-ner", masking.scheme}:
                    if (source / name).is_dir():  # format 1 has its NER options only in oa-ner
                        shutil.copytree(source / name, draft / "taggers" / name)
            elif masking.ner and masking.scheme == "oa-ner":
                save_entity_tagger(masking.ner, draft / "taggers/oa-ner")


def load(
    folder: str | Path,
    *,
    taggers: str | Path | None = None,
    spell: Spelling | None = None,
    runtime: Runtime | None = None,
) -> Student:
    """Load a student that `Student.save` wrote, such as a study's work/classifier/<name>.

    `taggers` replaces those that the folder holds or points to. A student that was trained with a
    `spell` of your own needs it again, since a function is not saved.
    """
    folder, runtime = Path(folder).resolve(), runtime or user_runtime("auto")
    if not (folder / MANIFEST).is_file():
        raise StudyError(f"{folder} holds no student; give a folder that `student.save` wrote")
    stored = read_manifest(folder, STANCE_CLASSIFIER)
    if not taggers and ("taggers" in stored or (folder / "taggers").is_dir()):
        taggers = (folder / stored.get("taggers", "taggers")).resolve()
    spell = spell or (None if stored.get("own_spelling") else as_words)
    return Student(
        TextClassifier.load(folder, STANCE_CLASSIFIER, runtime),
        stored.get("label_values", stored["labels"]),
        Masking(stored["text"], runtime, taggers, None, spell),
        stored.get("columns", {}),
        folder,
    )


def train(
    train: Any,
    dev: Any,
    *,
    method: str = "ts",
    scheme: str = "oa-ner",
    seed: int = 0,
    columns: Columns | None = None,
    labels: Sequence[Label] | None = None,
    taggers: str | Path | None = None,
    masked: bool = False,
    teacher_rows: Any = None,
    spell: Spelling = as_words,
    loss: StudentLoss | None = None,
    after_update: AfterUpdate | None = None,
    sample: Sample = balanced_stream,
    dev_score: DevScore = dev_macro_f1,
    target_score: Callable[[TextClassifier], float] | None = None,
    runtime: Runtime | None = None,
    checkpoint: str | Path | None = None,
    **settings: Any,
) -> Student:
    """Train a classifier by one of the paper's methods, and return its best checkpoint on `dev`.

    `lex` reads the original text, `delex` the text masked by `scheme`, and `ts` the masked text,
    with a teacher that reads the original. `settings` are any of `classifier` and `mask`, such as
    `model` and `examples`. `taggers` and `spell` are as in `mask`. `labels` orders the outputs.
    If `columns` names a `weight`, each row of `dev` counts that much in the dev score.

    With `masked`, `train` and `dev` are masked already, and `teacher_rows` are the originals of
    `train`. Given a `checkpoint` file, a training resumes from it. These steps are replaceable:

      loss(student, teacher, target)        of `ts`, from both models' logits [batch, labels]
      after_update(student, teacher, step)  gets the two models after each update of the weights
      sample(labels, examples, seed)        returns the positions of the rows to train on
      dev_score(student, dev)               chooses the checkpoint
      target_score(student)                 chooses a second one, the result's `target_chosen`
    """
    if method not in METHODS:
        raise StudyError(f'method "{method}" is not one of {", ".join(METHODS)}')
    if method != "lex" and scheme == PLAIN:
        raise StudyError(f'{method} needs a masking scheme; for plain text, give method="lex"')
    if method != "ts" and (loss or teacher_rows is not None):
        raise StudyError(f'{method} has no teacher, so loss and teacher_rows need method="ts"')
    if method == "ts" and masked and teacher_rows is None:
        raise StudyError("the teacher needs the originals of masked rows; give teacher_rows")
    rows, scheme = Rows(train, columns, "train"), PLAIN if method == "lex" else scheme
    names = rows.label_names(labels)
    pairs, dev_pairs = rows.pairs(names), Rows(dev, columns, "dev").pairs(names, weighted=True)
    originals = pairs
    if teacher_rows is not None:
        originals = Rows(teacher_rows, columns, "teacher_rows").pairs(names)
        if [pair.label for pair in originals] != [pair.label for pair in pairs]:
            raise StudyError("teacher_rows and train differ in their labels; give the same pairs")

    chosen, ner = _checked_settings({"examples": EPOCHS * len(pairs), "seed": seed} | settings)
    runtime = runtime or user_runtime("auto")
    masking = Masking.of(scheme, runtime, taggers, ner, spell)
    if scheme != PLAIN and not masked:
        pairs, dev_pairs = (masking.masker.pairs(some, spell) for some in (pairs, dev_pairs))

    start = partial(start_classifier, chosen, runtime=runtime, seed=seed, labels=[*names.values()])
    student, teacher = start(scheme), None
    if method == "ts":
        loss = loss or partial(distillation_loss, weight=chosen.supervised_weight)
        teacher = Teacher(start(PLAIN), originals, loss)
    path = Path(checkpoint) if checkpoint else None
    second = None
    if target_score:
        scored = partial(target_score, student)
        second = SecondChoice("target_score", scored, student, copy_weights(student))
    steps = sample, dev_score, after_update, second
    curve = train_classifier(student, pairs, dev_pairs, chosen, seed, teacher, path, *steps)
    trained, other = Student(student, list(names), masking, rows.columns, chosen, curve), None
    if second:
        other = replace(trained, classifier=start(scheme).eval())
        other.classifier.load_state_dict(second.best)
    return replace(trained, teacher=teacher and teacher.model, target_chosen=other)


def _checked_settings(given: dict[str, Any]) -> tuple[ClassifierSettings, dict[str, Any]]:
    """Check the keywords of `train`, and return the classifier's settings and those for NER."""
    options = TrainOptions.of(**given)
    check_encoder(options.model, Path())
    if options.max_tokens > (most := most_tokens(options.model, Path()) or options.max_tokens):
        raise StudyError(
            f'max_tokens is {options.max_tokens}, but "{options.model}" reads at most {most}'
        )
    chosen = ClassifierSettings(**options.model_dump(include=set(ClassifierSettings.model_fields)))
    return chosen, {name: given[name] for name in MaskSettings.model_fields if name in given}
