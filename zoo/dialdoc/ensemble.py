"""`zoo:dialdoc/ensemble/model`"""

from dialdoc_agents.agents.zoo_link import link_entry


def download(datapath: str) -> None:
    link_entry("ensemble", datapath)
