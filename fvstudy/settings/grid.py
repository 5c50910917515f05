"""Which runs a profile makes. It has its own section, so that a new run leaves the others alone."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from fvstudy.settings.base import Count, Positive, Section, Seed
from fvstudy.settings.evidence import AgentName
from fvstudy.settings.transfer import MIX, PLAIN, Domain, Scheme, SelectedRun, system_name

ClaimSet = Literal["scifact", "wice"]


class ClassifierRun(Section):
    method: Literal["lex", "delex", "ts"]
    text: Scheme  # `plain` for lex, else a masking scheme; dvc.yaml needs it to name the dependency
    source: Domain
    seed: Seed

    @property
    def name(self) -> str:
        return f"{system_name(self.method, self.text)}-{self.source}-{self.seed}"


class BudgetRun(ClassifierRun):
    examples: Count

    @property
    def name(self) -> str:
        return f"{super().name}-{self.examples}"


class GridSettings(Section):
    key = "grid"
    agents: list[str] = Field(min_length=1)
    agent_seeds: list[Seed] = Field(min_length=1)
    verifiers: list[Literal["precise"]] = Field(max_length=1)  # [] leaves out its costly stages
    claim_sets: list[ClaimSet] = Field([])
    elsewhere: list[Literal["T-A", "precise"]] = Field(["T-A", "precise"])  # which answer those
    agent_sets: list[ClaimSet] = Field([])  # `claim_sets`, if T-A is trained and answers them
    verifier_sets: list[ClaimSet] = Field([])  # the same for the verifier
    schemes: list[Scheme] = Field(min_length=1)
    classifiers: dict[str, ClassifierRun] = Field(min_length=1)
    budgets: dict[str, BudgetRun] = Field(default={})  # classifiers, each trained for longer
    budget_sources: list[Domain] = Field([])  # theirs; dvc.yaml cannot pick them out
    sweep_sources: list[Domain] = Field([])
    sweep_weights: list[Count | Positive] = Field([])  # 3 stays 3, as DVC names its stage
    selected: list[str] = Field([])
    students: list[str] = Field([])  # the `ts` runs of `selected`; dvc.yaml cannot pick them out
    kept: list[str] = Field([], max_length=1)  # `mix`, or one of `selected`: it goes to models/
    mixes: list[Literal["mix"]] = Field([], max_length=1)  # [mix] if that is kept
    untrained: list[Literal["pretrained", "default"]] = Field([])

    @property
    def sources(self) -> list[str]:
        """Every domain that some run trains on."""
        named = [run.source for run in (*self.classifiers.values(), *self.budgets.values())]
        named += [SelectedRun.parse(name).source for name in self.selected]
        return list(dict.fromkeys([*named, *self.sweep_sources]))

    @property
    def agent_runs(self) -> list[str]:
        return [f"{variant}-{seed}" for variant in self.agents for seed in self.agent_seeds]

    @field_validator("agents")
    @classmethod
    def _agents_are_known(cls, agents: list[str]) -> list[str]:
        for agent in agents:
            AgentName.parse(agent)
        return agents

    @model_validator(mode="after")
    def _runs_are_consistent(self) -> Self:
        for name, run in (*self.classifiers.items(), *self.budgets.items()):
            if (run.method == "lex") != (run.text == PLAIN):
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
