"""Shows DVC the data folder's and the user's own files, through links in work/linked/."""

from fvstudy.settings import Settings
from fvstudy.storage import files_in, replacing
from fvstudy.study import Study


def link_inputs(study: Study, settings: Settings) -> None:
    """Renew work/linked/, on which the stages that read a user's files depend.

    `paths/NAME` leads to the path of an entry of own.pairs or own.claims. For a name on the hub, or
    a path that is missing, it is a file that holds the name. The folder `NAME` has a link to each
    file that DVC would not see otherwise: those in linked subfolders, and all those of a system,
    whose number dvc.yaml cannot know.
    """
    with replacing(study.work / "linked") as draft:
        (draft / "paths").mkdir(parents=True)
        for name, paths in ({"data": [settings.data.folder]} | settings.own.paths).items():
            (draft / name).mkdir()
            (draft / name / "name").write_text(name)  # DVC warns of an empty folder
            places = [(study.folder / path).resolve() for path in paths]
            if places[0].exists():
                (draft / "paths" / name).symlink_to(places[0])
            else:
                (draft / "paths" / name).write_text(paths[0], "utf-8")
            for number, place in enumerate(places):
                for file in files_in(place):
                    if name.startswith("system-") or file.parent != file.parent.resolve():
                        link = draft / name / str(number) / file.relative_to(place)
                        link.parent.mkdir(parents=True, exist_ok=True)
                        link.symlink_to(file.resolve())
    if settings.own.systems:  # their stages depend on this folder, which a profile may leave empty
        (study.work / "claim_sets").mkdir(exist_ok=True)
        (study.work / "claim_sets/name").write_text("claim_sets")
