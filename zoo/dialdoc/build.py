"""Where ParlAI looks for a `zoo:dialdoc/NAME` that has no module of its own."""

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.zoo.catalogue import bundled


def download(datapath: str) -> None:
    raise DialdocError(f"The zoo has only {', '.join(f'zoo:dialdoc/{name}/model' for name in bundled())}.")
