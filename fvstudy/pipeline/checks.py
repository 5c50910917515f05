"""Checks that refuse a run that is sure to fail, before any stage starts."""

import re
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from fvstudy.distill.settings import METHODS
from fvstudy.dqn.settings import AgentName
from fvstudy.errors import StudyError
from fvstudy.models.hub import check_encoder, most_tokens
from fvstudy.pipeline.stages import Stage, cells_of, stage_notebooks
from fvstudy.settings import Settings
from fvstudy.study import Study

UPGRADE = (
    "Nothing was changed. To upgrade, `fvstudy init` a new folder, and copy into it params.yaml, "
    "runs/ and models/, and the params.yaml and runs/ of each profile; CHANGELOG.md has the rest"
)
# These answer with their own heads, so they may be of any kind. The other models must be encoders.
RUN_AS_THEY_ARE = ("zero_shot.model", "pretrained.model", "mask.ner_model")


def _code(notebook: Path) -> str:
    return "\n".join(source for kind, source in cells_of(notebook) if kind == "code")


def check_notebooks(root: Path) -> None:
    """Refuse notebooks that import a module that this release lacks, as another release's do."""
    for notebook in stage_notebooks(root):
        for module in re.findall(r"(?m)^from (fvstudy\.[\w.]+) import", _code(notebook)):
            try:
                is_there = find_spec(module) is not None
            except ModuleNotFoundError:  # its package is missing too
                is_there = False
            if not is_there:
                raise StudyError(
                    f"{notebook} imports {module}, which this release lacks. If another release "
                    f"laid out this study: {UPGRADE}"
                )


def check_names(study: Study, settings: Settings) -> None:
    """Refuse a Q-network variant, an idea, a scheme or a method that its notebook never names.

    The notebooks define these, so a mention of the name is all that can be checked here.
    """
    grid = settings.grid
    variants = (AgentName.parse(agent).variant for agent in grid.agents)
    modules = [part for name in variants for part in name.split("-")]
    methods = {run.method for run in grid.classifier_runs.values()}
    wanted = {
        "14_dqn": ("grid.agents", [*modules, *settings.implied_grid["agent_ideas"]]),
        "25_delexicalize": ("the masking scheme", settings.implied_grid["schemes"]),
        "26_teacher_student": ("the classifier's method", sorted(methods - set(METHODS))),
    }
    for stem, (setting, names) in wanted.items():
        code = _code(study.root / f"notebooks/{stem}.ipynb")
        for name in names:
            if not re.search(rf"""["']{re.escape(name)}["']|\b{re.escape(name)}=""", code):
                raise StudyError(
                    f'{study.settings_path}: {setting}: notebooks/{stem}.ipynb defines no "{name}"'
                )


def check_resources(
    study: Study, settings: Settings, stages: Iterable[Stage], run_here: bool = True
) -> None:
    """Check the pretrained models and token limits of `stages`, and the device if they run here."""
    params = {param for stage in stages for param in stage.params}
    keys = params | {param.partition(".")[0] for param in params}
    if run_here and "runtime" in keys and settings.runtime.device not in ("auto", "cpu"):
        from fvstudy.models.runtime import Runtime

        Runtime.choose(settings.runtime)
    for key, section in settings.sections.items():
        for setting, name in section.models.items() if key in keys else ():
            try:
                most = most_tokens(name, study.folder)
                if f"{key}.{setting}" not in RUN_AS_THEY_ARE:
                    check_encoder(name, study.folder)
            except StudyError as error:
                raise StudyError(f"{study.settings_path}: {key}.{setting}: {error}") from None
            for limit, tokens in section:
                if limit in ("max_tokens", "window_tokens") and most and tokens > most:
                    raise StudyError(
                        f'{study.settings_path}: {key}.{limit} is {tokens}, but "{name}" reads at '
                        f"most {most}"
                    )
