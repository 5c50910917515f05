"""Reads and checks params.yaml. A method's own settings are defined in its folder."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from fvstudy.data.evaluation_sets import WHOLE_FNC, EvaluationSet, evaluation_sets
from fvstudy.data.records import (
    DOMAIN_LABELS,
    FEVER_LABEL,
    LABELS,
    NOT_SUPPORTED,
    PUBLIC_LABELS,
    SOURCES,
    STANCE_OF,
    STANCES,
    PublicSet,
    Stance,
    labels_for,
)
from fvstudy.distill.settings import (
    METHODS,
    PLAIN,
    ClassifierSettings,
    MaskSettings,
    PaperScheme,
    Scheme,
    SupersenseSettings,
    TyperSettings,
    VariantSettings,
    system_name,
)
from fvstudy.dqn.settings import AgentName, AgentSettings, BeamSettings, FinetuneSettings
from fvstudy.errors import StudyError
from fvstudy.extensions.settings import (
    MIX,
    Domain,
    MixSettings,
    PolicySettings,
    PretrainedSettings,
    ReaderSettings,
    RelatednessSettings,
    SelectedRun,
    SelectedSettings,
    SelectorSettings,
    TreeSettings,
)
from fvstudy.models.settings import (
    Count,
    Number,
    Positive,
    RuntimeSettings,
    Section,
    Seed,
    describe_fault,
)

SectionType = TypeVar("SectionType", bound=Section)
ClaimSetName = Literal["compound", "scifact", "wice"]
ENCODED = ["train", "dev", "test", "multi"]
_MEANINGS = {stance.casefold(): stance for stance in STANCES} | {
    label.casefold(): stance for label, stance in STANCE_OF.items()
}
_TAKEN = {*DOMAIN_LABELS, "sample", "train", "dev", "test", "multi", "policy"}


@lru_cache(maxsize=8)  # a command reads many sections, and the parser is slow
def _parsed(path: Path, content: bytes) -> Any:
    stream: Any = BytesIO(content)
    stream.name = str(path)  # for the parser's errors
    # ruamel reads YAML 1.2, as DVC does. PyYAML would take DVC's 1e-05 for a string.
    return YAML(typ="safe", pure=True).load(stream)


def read_section(section: type[SectionType], path: Path, entry: str | None = None) -> SectionType:
    """Read and check one section of a params.yaml, or one `entry` of a section that has several."""
    try:
        values = deepcopy(_parsed(path, path.read_bytes()))
    except (OSError, YAMLError) as error:
        raise StudyError(f"{path}: cannot read the settings: {error}") from None
    if not isinstance(values, dict):
        raise StudyError(f"{path}: expected settings, as lines of `name: value`")
    keys = [key for key in (section.key, entry) if key]
    for key in keys:
        values = values.get(key, {})
    try:
        return section.model_validate(values)
    except ValidationError as error:
        faults = [describe_fault(fault, ".".join(keys)) for fault in error.errors()]
        raise StudyError("\n".join(f"{path}: {fault}" for fault in faults)) from None


class Place(Section):
    """The two settings outside any section: the profile's name and the project's root."""

    profile: str
    root: str  # from the folder of params.yaml to the one with notebooks/ and reports/

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read and check the settings in a params.yaml."""
        return read_section(cls, path)


def stances_of(labels: Mapping[str, str]) -> dict[str, Stance]:
    """Return the stance for each of a user's label names, given what each name means.

    A meaning is one of FEVER's labels or one of FNC-1's stances.
    """
    for name, meaning in labels.items():
        if meaning.casefold().replace("_", " ") not in _MEANINGS:
            known = ", ".join([*LABELS, *STANCES])
            raise StudyError(f'{name} is mapped to "{meaning}", which is not one of {known}')
    return {
        name: _MEANINGS[meaning.casefold().replace("_", " ")] for name, meaning in labels.items()
    }


def _names_as_text(labels: Any) -> Any:
    """Turn label names back into text, since YAML reads true and 1 as a boolean and a number."""
    return {str(name): to for name, to in labels.items()} if isinstance(labels, dict) else labels


def _checked(labels: dict[str, str]) -> dict[str, str]:
    """Return a mapping of label names, after checking that it has two or more meanings."""
    try:
        stances = stances_of(labels)
    except StudyError as error:
        raise ValueError(str(error)) from None
    if len({FEVER_LABEL[stance] for stance in stances.values()}) == 1:
        raise ValueError("they all mean one label; map two or more that differ")
    return labels


# From each name in a user's files to a label of FEVER, or a stance.
LabelNames = Annotated[dict[str, str], BeforeValidator(_names_as_text), AfterValidator(_checked)]


class DataSettings(Section):
    """Where the data is, and which version of FEVER to use."""

    key = "data"
    folder: str = "input"  # from the folder of params.yaml; `fvstudy run --data` links `input`
    # auto: the subset if the folder has it, and else the whole dump
    fever: Literal["auto", "subset", "dump"] = "auto"
    # The label names of a user's claims that replace FEVER; empty for FEVER itself.
    labels: LabelNames = Field(default={})


class PublicSettings(Section):
    """The public sets of pairs to use, and the size of each one's test set."""

    key = "public"
    sets: list[PublicSet] = Field(default=[])
    test: Count | None = 1000  # pairs of each

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        """The labels of each chosen set."""
        return {name: PUBLIC_LABELS[name] for name in self.sets}


class OwnPairs(Section):
    """A user's own set of labelled claim-evidence pairs."""

    path: str  # from the folder of params.yaml; or `owner/name@commit` on the Hugging Face hub
    labels: LabelNames = Field(min_length=2)
    columns: dict[Literal["claim", "evidence", "label", "text", "title", "id"], str] = Field(
        default={}
    )
    config: str | None = None  # of a Hugging Face data set that has several
    splits: dict[Literal["train", "dev", "test"], str] = Field(default={})  # the data's own names

    @property
    def stances(self) -> dict[str, Stance]:
        """The stance that each of the user's label names means."""
        return stances_of(self.labels)

    @property
    def answers(self) -> Sequence[str]:
        """The labels to predict."""
        return labels_for(set(self.stances.values()))


class OwnClaims(OwnPairs):
    """A user's own set of labelled claims, with the corpus to verify them against."""

    corpus: str


class OwnSystem(Section):
    """An outside system: its files of predictions, or an NLI model for the study to run."""

    description: str | None = None
    predictions: dict[str, str] = Field(default={})  # a file for each set that it answers
    labels: Annotated[dict[str, str], BeforeValidator(_names_as_text)] = Field(default={})
    columns: dict[Literal["id", "predicted_label", "predicted_evidence", "probabilities"], str] = (
        Field(default={})
    )
    by_position: bool = False  # the rows have no ids, and are in the order of `fvstudy export`
    model: str | None = None  # a name on the Hugging Face hub, or a folder
    sets: list[str] = Field(default=[])  # for the model; by default, every test set of pairs
    max_tokens: Annotated[int, Field(ge=128)] = 512  # of a window, with the claim

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.model) == bool(self.predictions):
            raise ValueError("give either `predictions`, with a file for each set, or a `model`")
        other_kind = ("labels", "columns", "by_position") if self.model else ("sets",)
        if unused := [name for name in other_kind if getattr(self, name)]:
            raise ValueError(
                f"`{unused[0]}` goes with `{'predictions' if self.model else 'model'}`"
            )
        if {"fnc", WHOLE_FNC} <= {*self.predictions, *self.sets}:
            raise ValueError(f"{WHOLE_FNC} has all the pairs of fnc; name just one of them")
        known = [*LABELS, NOT_SUPPORTED, *STANCES]
        for name, meaning in self.labels.items():
            if meaning.casefold().replace("_", " ") not in map(str.casefold, known):
                raise ValueError(
                    f'{name} is mapped to "{meaning}", which is not one of {", ".join(known)}'
                )
        return self


class OwnSettings(Section):
    """A user's own data sets and outside systems, by name."""

    key = "own"
    pairs: dict[str, OwnPairs] = Field(default={})
    claims: dict[str, OwnClaims] = Field(default={})
    systems: dict[str, OwnSystem] = Field(default={})

    @field_validator("systems")
    @classmethod
    def _systems_have_plain_names(cls, systems: dict[str, Any]) -> dict[str, Any]:
        for name in systems:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", name):
                raise ValueError(
                    f'the name "{name}" must be a letter, then letters, digits, - or _'
                )
        return systems

    @field_validator("pairs", "claims")
    @classmethod
    def _names_are_free(cls, entries: dict[str, Any]) -> dict[str, Any]:
        for name in entries:
            if not re.fullmatch("[a-z][a-z0-9_]*", name):  # a hyphen comes before a split or seed
                raise ValueError(f'the name "{name}" must be lower-case letters, digits and _')
            if name in _TAKEN:
                raise ValueError(f'the study itself uses the name "{name}"; choose another')
        return entries

    @property
    def labels(self) -> dict[str, Sequence[str]]:
        """The labels of every test set of the transfer study, except the public sets."""
        return DOMAIN_LABELS | {name: domain.answers for name, domain in self.pairs.items()}

    @property
    def domains(self) -> list[str]:
        """The domains that a classifier can be trained on: FEVER, FNC-1 and the user's pairs."""
        return [*SOURCES, *self.pairs]

    @property
    def paths(self) -> dict[str, list[str]]:
        """The files and folders that each entry names, by a name such as `pairs-reviews`."""
        paths = {f"pairs-{name}": [entry.path] for name, entry in self.pairs.items()}
        paths |= {f"claims-{name}": [e.path, e.corpus] for name, e in self.claims.items()}
        for name, system in self.systems.items():
            paths[f"system-{name}"] = [*system.predictions.values(), *system.models.values()]
        return paths

    def evaluation_sets(
        self, public: PublicSettings, claim_sets: Sequence[str]
    ) -> dict[str, EvaluationSet]:
        """Return the sets that `fvstudy export` writes and an outside system may answer."""
        return evaluation_sets(self.labels | public.labels, self.domains, claim_sets, self.claims)


class RetrieveSettings(Section):
    """How many pages and sentences to retrieve, and how many claims each model gets."""

    key = "retrieve"
    pages: Count = 7
    sentences: Count | None = None  # the best by word overlap; null keeps every one
    agent_claims: Count | None = None  # held out from the encoder for the agent; null shares all
    policy_claims: Count = 9000  # held out from every encoder for the policy of `precise`
    encoder_claims: Count | None = None  # of the rest; null takes them all
    dev_claims: Count | None = None  # a random draw, to save encoding
    test_claims: Count | None = None  # the same for test, and for `multi`
    seed: Seed = 0


class AuthorsSettings(Section):
    """The longer training of T-A+authors, the DQN as its authors' code has it."""

    key = "authors"
    claims: Annotated[int, Field(ge=0, strict=True)] = 0  # those that need several come first
    epochs: Count = 6


class ClaimSetSettings(Section):
    """Settings for training FEVER's encoder and DQN further on other claims."""

    pages: Count = 5
    sentences: Count = 16
    policy_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.25  # of the training topics
    max_tokens: Annotated[int, Field(ge=16)] = 256
    encoder_examples: Count = 1200
    agent_epochs: Count = 8
    seed: Seed = 0


class CompoundSettings(ClaimSetSettings):
    """Settings for constructing the set `compound`, and for training on it."""

    key = "compound"
    sentences: Count = 8
    policy_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.4
    encoder_examples: Count = 4000
    agent_epochs: Count = 10
    encoder_claims: Count = 4000
    agent_claims: Count = 2000
    dev_claims: Count = 800
    test_claims: Count = 1000


class PublishedSetSettings(ClaimSetSettings):
    """Settings for SciFact or WiCE, on which `precise` trains too. The rest are as on FEVER."""

    dev_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.15
    selector_examples: Count = 4000
    reader_model: str | None = None  # an NLI model to tune; None goes on from FEVER's reader
    reader_examples: Count = 1200
    reader_learning_rate: Positive = 4e-5
    max_evidence: Annotated[int, Field(ge=1, le=5, strict=True)] = 3
    hop_sentences: Count = 6


class SciFactSettings(PublishedSetSettings):
    """Settings for fine-tuning on SciFact."""

    key = "scifact"


class WiceSettings(PublishedSetSettings):
    """Settings for fine-tuning on WiCE."""

    key = "wice"
    sentences: Count = 10
    policy_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.35
    dev_share: Annotated[Number, Field(gt=0, le=0.45)] = 0.2
    selector_examples: Count = 2400
    reader_examples: Count = 600
    max_evidence: Annotated[int, Field(ge=1, le=5, strict=True)] = 4


CLAIM_SETS = {section.key: section for section in (CompoundSettings, SciFactSettings, WiceSettings)}


class PairsSettings(Section):
    """The sizes of the sets of claim-evidence pairs in the transfer study."""

    key = "pairs"
    # From each domain; null takes all.
    train: Count | None = None  # as evenly from each label as its size allows
    dev: Count | None = None
    test: Count | None = None
    article_words: Count = 110  # an FNC article is cut to these; the model reads no more
    seed: Seed = 0


class ProbeSettings(Section):
    """The sample of test pairs for the name-swapping test and the attention analysis."""

    key = "probe"
    pairs: Count = 400  # from each domain's test set
    seed: Seed = 0


class SweepSettings(Section):
    """Settings of the sweep over the weight of the student's supervised loss."""

    key = "sweep"
    scheme: Scheme = "figer"
    examples: Count | None = None  # null takes classifier.examples
    seed: Seed = 0


class MorePairsSettings(Section):
    """The larger training sets, for the classifiers that are trained on more examples."""

    key = "more_pairs"
    train: Count = 25600  # from each source of grid.budgets and grid.variants
    scheme: PaperScheme = "figer"


class ZeroShotSettings(Section):
    """The NLI model of the zero-shot baseline."""

    key = "zero_shot"
    model: str = "cross-encoder/nli-deberta-v3-xsmall"
    max_tokens: Annotated[int, Field(ge=16)] = 128


class CustomSettings(Section):
    """A free section, for the settings that a researcher's own cells read with `Study.custom`."""

    model_config = ConfigDict(extra="allow")
    key = "custom"


class JobSettings(Section):
    """The memory that one stage may need, which limits how many run at once."""

    key = "jobs"
    memory_gb: Positive = 8
    gpu_memory_gb: Positive = 36  # for a BiLSTM agent of `paper`, with its vectors


class SlurmSettings(Section):
    """What each stage's job asks Slurm for, with `fvstudy run --slurm`."""

    key = "slurm"
    partition: str | None = None  # null is the cluster's default
    gpu_partition: str | None = None  # for the stages with a GPU; null takes `partition`
    gpus: Literal[0, 1] = 1  # for a stage that runs a model, unless runtime.device is cpu
    gpu_type: str | None = None  # such as a100; null takes any
    cpus: Count = 4
    memory_gb: Positive | None = None  # null takes jobs.memory_gb
    minutes: Count = 240
    restarts: Annotated[int, Field(ge=0, strict=True)] = 10  # of a job that Slurm ends early
    options: dict[str, str | int | bool] = Field(default={})  # for sbatch, such as {account: lab}


class ClassifierRun(Section):
    """One training of a classifier: its method, masking scheme, source domain and seed."""

    method: str  # lex, delex, ts, or one that a cell of 26_teacher_student.ipynb defines
    text: Scheme  # `plain` for lex, else a masking scheme; dvc.yaml needs it to name the dependency
    source: Domain
    seed: Seed

    @field_validator("method")
    @classmethod
    def _method_can_name_a_run(cls, method: str) -> str:
        if not re.fullmatch("[a-z][a-z0-9]*([_-][a-z0-9]+)*", method):
            raise ValueError(f'"{method}" must be lower-case letters and digits, joined by - or _')
        return method

    @property
    def name(self) -> str:
        """The run's name, such as `ts-figer-fever-0`."""
        return f"{system_name(self.method, self.text)}-{self.source}-{self.seed}"


class BudgetRun(ClassifierRun):
    """A training of a classifier on a given number of examples."""

    examples: Count

    @property
    def name(self) -> str:
        """The run's name, which ends in its number of examples."""
        return f"{super().name}-{self.examples}"


class VariantRun(ClassifierRun):
    """A training with the settings of a variant, whose checkpoints are also scored on a target."""

    variant: str  # a key of `variants`
    target: Domain

    @property
    def name(self) -> str:
        """The run's name, which ends in its variant."""
        return f"{super().name}-{self.variant}"


class GridSettings(Section):
    """The runs that the pipeline makes: which systems, on which data, with which seeds."""

    key = "grid"
    agents: list[str] = Field(min_length=1)
    agent_seeds: list[Seed] = Field(min_length=1)
    verifiers: list[Literal["precise"]] = Field(max_length=1)  # [] leaves out its costly stages
    claim_sets: list[ClaimSetName] = Field([])
    elsewhere: list[Literal["T-A", "precise"]] = Field(["T-A", "precise"])  # run on `claim_sets`
    published_sets: list[ClaimSetName] = Field([])  # `claim_sets` but `compound`
    constructed_sets: list[ClaimSetName] = Field([])  # `compound`, if it is among them
    agent_sets: list[ClaimSetName] = Field([])  # `claim_sets`, if T-A is trained and answers them
    verifier_sets: list[ClaimSetName] = Field([])  # `published_sets`, if the verifier is
    authors_seeds: list[Seed] = Field([])  # of T-A+authors, which has its own training claims
    encoded: list[str] = Field(ENCODED)  # FEVER's splits, with `authors` if that has seeds
    agent_ideas: list[str] = Field([])  # those of `agents` that name an idea
    agents_elsewhere: list[str] = Field([])  # T-A and those, if there are `agent_sets`
    schemes: list[Scheme] = Field(min_length=1)
    classifiers: dict[str, ClassifierRun] = Field(min_length=1)
    budgets: dict[str, BudgetRun] = Field(default={})  # classifiers, each trained for longer
    variants: dict[str, VariantRun] = Field(default={})  # classifiers with settings of their own
    budget_sources: list[Domain] = Field([])  # those of both; dvc.yaml cannot derive them
    sweep_sources: list[Domain] = Field([])
    sweep_weights: list[Count | Positive] = Field([])  # 3 stays 3, as DVC names its stage
    selected: list[str] = Field([])
    students: list[str] = Field([])  # the `ts` runs of `selected`; dvc.yaml cannot pick them out
    kept: list[str] = Field([], max_length=1)  # `mix`, or one of `selected`: it goes to models/
    mixes: list[Literal["mix"]] = Field([], max_length=1)  # [mix] if that is kept
    untrained: list[Literal["pretrained", "default"]] = Field([])

    @property
    def on_more_pairs(self) -> dict[str, ClassifierRun]:
        """The runs that train on the larger sets of pairs, by name."""
        return {**self.budgets, **self.variants}

    @property
    def classifier_runs(self) -> dict[str, ClassifierRun]:
        """Every run of the paper's classifiers that is tested, by name."""
        return self.classifiers | self.on_more_pairs

    @property
    def sources(self) -> list[str]:
        """The domains that some run trains on."""
        named = [run.source for run in self.classifier_runs.values()]
        named += [SelectedRun.parse(name).source for name in self.selected]
        return list(dict.fromkeys([*named, *self.sweep_sources]))

    @property
    def agent_runs(self) -> list[str]:
        """The name of each agent's run with each seed, such as `T-A-0`."""
        return [f"{variant}-{seed}" for variant in self.agents for seed in self.agent_seeds]

    @field_validator("agents")
    @classmethod
    def _agents_are_known(cls, agents: list[str]) -> list[str]:
        for agent in agents:
            AgentName.parse(agent)
        return agents

    @model_validator(mode="after")
    def _runs_are_consistent(self) -> Self:
        for name, run in (*self.classifiers.items(), *self.budgets.items(), *self.variants.items()):
            if run.method in METHODS and (run.method == "lex") != (run.text == PLAIN):
                needed = "the text plain" if run.method == "lex" else "a masking scheme"
                raise ValueError(f'{name} needs {needed}, not "{run.text}"')
            if name != run.name:
                raise ValueError(f"by its values, {name} must be named {run.name}")
        if taken := {PLAIN, "whole", "training", "probes"}.intersection(self.schemes):
            raise ValueError(f'the study itself uses the name "{min(taken)}"; rename the scheme')
        for name in self.selected:
            SelectedRun.parse(name)
        if self.selected and not self.verifiers:
            raise ValueError("the selected runs need the selector; set verifiers to [precise]")
        if not set(self.kept) <= {MIX, *self.selected}:
            raise ValueError(f"kept names {self.kept[0]}, which is not mix or a selected run")
        return self


class Settings(Place):
    """All the sections of a params.yaml, with the checks that span several of them."""

    runtime: RuntimeSettings
    data: DataSettings
    retrieve: RetrieveSettings
    finetune: FinetuneSettings
    agent: AgentSettings
    beam: BeamSettings
    selector: SelectorSettings
    reader: ReaderSettings
    tree: TreeSettings
    policy: PolicySettings
    pairs: PairsSettings
    mask: MaskSettings
    # Sections with a default are those that a params.yaml may lack.
    authors: AuthorsSettings = AuthorsSettings()
    compound: CompoundSettings = CompoundSettings()
    scifact: SciFactSettings = SciFactSettings()
    wice: WiceSettings = WiceSettings()
    supersenses: SupersenseSettings = SupersenseSettings()
    typer: TyperSettings = TyperSettings()
    probe: ProbeSettings = ProbeSettings()
    classifier: ClassifierSettings
    variants: dict[Annotated[str, Field(pattern="^[a-z][a-z0-9_-]*$")], VariantSettings] = Field({})
    sweep: SweepSettings = SweepSettings()
    more_pairs: MorePairsSettings = MorePairsSettings()
    zero_shot: ZeroShotSettings = ZeroShotSettings()
    relatedness: RelatednessSettings = RelatednessSettings()
    selected: SelectedSettings = SelectedSettings()
    public: PublicSettings = PublicSettings()
    mix: MixSettings = MixSettings()
    pretrained: PretrainedSettings = PretrainedSettings()
    own: OwnSettings = OwnSettings()
    custom: CustomSettings = CustomSettings()
    jobs: JobSettings = JobSettings()
    slurm: SlurmSettings = SlurmSettings()
    grid: GridSettings

    @property
    def sections(self) -> dict[str, Section]:
        """Each section by its key, and each variant by a key such as `variants.bert-base`."""
        variants = {f"variants.{name}": variant for name, variant in self.variants.items()}
        return {key: section for key, section in self if isinstance(section, Section)} | variants

    @property
    def implied_grid(self) -> dict[str, list[str]]:
        """The lists that follow from the grid's runs, which dvc.yaml needs written out."""
        grid = self.grid
        read = [run.text for run in grid.classifiers.values() if run.text != PLAIN]
        read += [self.sweep.scheme] if grid.sweep_sources and grid.sweep_weights else []
        read += [self.more_pairs.scheme] if grid.on_more_pairs else []
        elsewhere = {*grid.agents, *grid.verifiers}.intersection(grid.elsewhere)
        ideas = [agent for agent in grid.agents if AgentName.parse(agent).idea]
        agent_sets = list[str](grid.claim_sets) if "T-A" in elsewhere else []
        published = [str(name) for name in grid.claim_sets if name != "compound"]
        return {
            "schemes": list(dict.fromkeys([*grid.schemes, *read])),
            "students": [run for run in grid.selected if SelectedRun.parse(run).method == "ts"],
            "budget_sources": list(
                dict.fromkeys(run.source for run in grid.on_more_pairs.values())
            ),
            "mixes": [run for run in grid.kept if run == MIX],
            "encoded": ENCODED + ["authors"] * bool(grid.authors_seeds),
            "published_sets": published,
            "constructed_sets": [name for name in grid.claim_sets if name not in published],
            "agent_sets": agent_sets,
            "agent_ideas": ideas,
            "agents_elsewhere": ["T-A", *ideas] if agent_sets else [],
            "verifier_sets": published if "precise" in elsewhere else [],
        }

    @model_validator(mode="after")
    def _own_data_has_its_runs(self) -> Self:
        for source in self.grid.sources:
            if source not in self.own.domains:
                known = ", ".join(self.own.domains)
                raise ValueError(f'grid names the source "{source}", which is not one of {known}')
        if self.own.claims and not self.grid.verifiers:
            raise ValueError("own.claims need the verifier; set grid.verifiers to [precise]")
        return self

    @model_validator(mode="after")
    def _outside_systems_have_their_sets(self) -> Self:
        sets = self.own.evaluation_sets(self.public, self.grid.claim_sets)
        for name, system in self.own.systems.items():
            if unknown := {*system.predictions, *system.sets}.difference(sets):
                raise ValueError(
                    f'own.systems.{name}: the set "{min(unknown)}" is not one of {", ".join(sets)}'
                )
        return self

    @model_validator(mode="after")
    def _authors_agent_has_its_claims(self) -> Self:
        if self.grid.authors_seeds and not self.authors.claims:
            raise ValueError("grid.authors_seeds needs training claims; set authors.claims")
        return self

    @model_validator(mode="after")
    def _budgets_have_their_pairs(self) -> Self:
        scheme = self.more_pairs.scheme
        for name, run in self.grid.on_more_pairs.items():
            if run.text not in (PLAIN, scheme):
                raise ValueError(f"{name} reads {run.text}, but more_pairs.scheme is {scheme}")
        return self

    @model_validator(mode="after")
    def _variants_are_defined(self) -> Self:
        for name, run in self.grid.variants.items():
            if run.variant not in self.variants:
                raise ValueError(f'{name} needs the settings of "{run.variant}" under variants')
            if run.target not in (others := [d for d in self.own.domains if d != run.source]):
                raise ValueError(f"the target of {name} must be one of {', '.join(others)}")
        names = [variant.name or key for key, variant in self.variants.items()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f'two variants are named "{twice[0]}"; rename one')
        return self

    @model_validator(mode="after")
    def _public_sets_are_there(self) -> Self:
        if both := set(self.own.pairs).intersection(self.public.sets):
            raise ValueError(f"own.pairs and public.sets both name {min(both)}; rename yours")
        absent = {*self.mix.shares, self.mix.calibrate_on}.difference(self.public.sets)
        if absent and MIX in self.grid.kept:
            raise ValueError(f"mix needs {min(absent)}; add it to public.sets")
        published = self.implied_grid["published_sets"]
        if lacking := [name for name in published if name not in self.public.sets]:
            raise ValueError(f"grid.claim_sets needs {lacking[0]}; add it to public.sets")
        return self
