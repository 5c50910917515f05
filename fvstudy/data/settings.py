"""Settings of the data stage."""

from fvstudy.settings import Section


class DataSettings(Section):
    key = "data"
    folder: str = "input"  # from the folder of params.yaml; `fvstudy run --data` links `input`
