"""`zoo:dialdoc/base/model`"""

from dialdoc_agents.agents.zoo_link import link_entry


def download(datapath: str) -> None:
    link_entry("base", datapath)
