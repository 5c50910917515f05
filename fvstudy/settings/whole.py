"""All of params.yaml. A stage reads only its own sections."""

from typing import Self

from pydantic import model_validator

from fvstudy.settings.base import Place, RuntimeSettings
from fvstudy.settings.data import DataSettings, OwnSettings, PublicSettings
from fvstudy.settings.evidence import (
    AgentSettings,
    BeamSettings,
    FinetuneSettings,
    PolicySettings,
    ReaderSettings,
    RetrieveSettings,
    SciFactSettings,
    SelectorSettings,
    TreeSettings,
    WiceSettings,
)
from fvstudy.settings.grid import GridSettings
from fvstudy.settings.transfer import (
    MIX,
    PLAIN,
    ClassifierSettings,
    MaskSettings,
    MixSettings,
    MorePairsSettings,
    PairsSettings,
    PretrainedSettings,
    ProbeSettings,
    RelatednessSettings,
    SelectedRun,
    SelectedSettings,
    SupersenseSettings,
    SweepSettings,
    TyperSettings,
    ZeroShotSettings,
)


class Settings(Place):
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
    scifact: SciFactSettings = SciFactSettings()
    wice: WiceSettings = WiceSettings()
    supersenses: SupersenseSettings = SupersenseSettings()
    typer: TyperSettings = TyperSettings()
    probe: ProbeSettings = ProbeSettings()
    classifier: ClassifierSettings
    sweep: SweepSettings = SweepSettings()
    more_pairs: MorePairsSettings = MorePairsSettings()
    zero_shot: ZeroShotSettings = ZeroShotSettings()
    relatedness: RelatednessSettings = RelatednessSettings()
    selected: SelectedSettings = SelectedSettings()
    public: PublicSettings = PublicSettings()
    mix: MixSettings = MixSettings()
    pretrained: PretrainedSettings = PretrainedSettings()
    own: OwnSettings = OwnSettings()
    grid: GridSettings

    @property
    def implied_grid(self) -> dict[str, list[str]]:
        """The lists that follow from the grid's runs. dvc.yaml needs them spelt out."""
        grid = self.grid
        read = [run.text for run in grid.classifiers.values() if run.text != PLAIN]
        read += [self.sweep.scheme] if grid.sweep_sources and grid.sweep_weights else []
        read += [self.more_pairs.scheme] if grid.budgets else []
        elsewhere = {*grid.agents, *grid.verifiers}.intersection(grid.elsewhere)
        return {
            "schemes": list(dict.fromkeys([*grid.schemes, *read])),
            "students": [run for run in grid.selected if SelectedRun.parse(run).method == "ts"],
            "budget_sources": list(dict.fromkeys(run.source for run in grid.budgets.values())),
            "mixes": [run for run in grid.kept if run == MIX],
            "agent_sets": list(grid.claim_sets) if "T-A" in elsewhere else [],
            "verifier_sets": list(grid.claim_sets) if "precise" in elsewhere else [],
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
    def _budgets_have_their_pairs(self) -> Self:
        for name, run in self.grid.budgets.items():
            if run.text not in (PLAIN, scheme := self.more_pairs.scheme):
                raise ValueError(f"{name} reads {run.text}, but more_pairs.scheme is {scheme}")
        return self

    @model_validator(mode="after")
    def _public_sets_are_there(self) -> Self:
        if both := set(self.own.pairs).intersection(self.public.sets):
            raise ValueError(f"own.pairs and public.sets both name {min(both)}; rename yours")
        absent = {*self.mix.shares, self.mix.calibrate_on}.difference(self.public.sets)
        if absent and MIX in self.grid.kept:
            raise ValueError(f"mix needs {min(absent)}; add it to public.sets")
        if lacking := [name for name in self.grid.claim_sets if name not in self.public.sets]:
            raise ValueError(f"grid.claim_sets needs {lacking[0]}; add it to public.sets")
        return self
