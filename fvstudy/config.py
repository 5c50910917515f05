"""All of params.yaml. A stage reads only its own sections, so this is no dependency of any."""

from typing import Self

from pydantic import model_validator

from fvstudy.data.settings import DataSettings
from fvstudy.evidence.settings import (
    AgentSettings,
    BeamSettings,
    FinetuneSettings,
    RetrieveSettings,
)
from fvstudy.grid import GridSettings
from fvstudy.own.settings import OwnSettings
from fvstudy.precise.settings import PolicySettings, ReaderSettings, SelectorSettings, TreeSettings
from fvstudy.selected.settings import RelatednessSettings, SelectedSettings
from fvstudy.settings import RuntimeSettings
from fvstudy.study import Place
from fvstudy.transfer.settings import (
    ClassifierSettings,
    MaskSettings,
    PairsSettings,
    ProbeSettings,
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
    # Sections with a default are those that an earlier release's params.yaml lacks.
    supersenses: SupersenseSettings = SupersenseSettings()
    typer: TyperSettings = TyperSettings()
    probe: ProbeSettings = ProbeSettings()
    classifier: ClassifierSettings
    sweep: SweepSettings = SweepSettings()
    zero_shot: ZeroShotSettings = ZeroShotSettings()
    relatedness: RelatednessSettings = RelatednessSettings()
    selected: SelectedSettings = SelectedSettings()
    own: OwnSettings = OwnSettings()
    grid: GridSettings

    @model_validator(mode="after")
    def _the_sweep_has_its_masks(self) -> Self:
        if self.grid.sweeps and self.sweep.scheme not in self.grid.schemes:
            raise ValueError(f"sweep.scheme is {self.sweep.scheme}; add it to grid.schemes")
        return self

    @model_validator(mode="after")
    def _own_data_has_its_runs(self) -> Self:
        for source in self.grid.sources:
            if source not in self.own.domains:
                known = ", ".join(self.own.domains)
                raise ValueError(f'grid names the source "{source}", which is not one of {known}')
        if self.own.claims and not self.grid.verifiers:
            raise ValueError("own.claims need the verifier; set grid.verifiers to [precise]")
        return self
