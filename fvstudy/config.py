"""All of params.yaml. A stage reads only its own sections, so this is no dependency of any."""

from fvstudy.data.settings import DataSettings
from fvstudy.evidence.settings import (
    AgentSettings,
    BeamSettings,
    FinetuneSettings,
    RetrieveSettings,
)
from fvstudy.grid import GridSettings
from fvstudy.precise.settings import PolicySettings, ReaderSettings, SelectorSettings, TreeSettings
from fvstudy.settings import RuntimeSettings
from fvstudy.study import Place
from fvstudy.transfer.settings import ClassifierSettings, MaskSettings, PairsSettings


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
    classifier: ClassifierSettings
    grid: GridSettings
