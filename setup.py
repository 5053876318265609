"""ParlAI has no entry points, so three of our folders are installed inside its namespace."""

from setuptools import find_packages, setup

IN_PARLAI = {
    "parlai.agents.dialdoc": "dialdoc_agents/agents",
    "parlai.tasks.doc2dial": "tasks/doc2dial",
    "parlai.zoo.dialdoc": "zoo/dialdoc",
}

setup(
    packages=[*find_packages(include=["dialdoc_agents*"]), "dialdoc_zoo", *IN_PARLAI],
    package_dir={"dialdoc_agents": "dialdoc_agents", "dialdoc_zoo": "zoo/dialdoc", **IN_PARLAI},
    include_package_data=False,
    package_data={
        "dialdoc_agents": ["py.typed"],
        "dialdoc_agents.data": ["sample/*"],
        "dialdoc_agents.chat": ["*.json"],
        "dialdoc_agents.review.report": ["*.html"],
        "dialdoc_agents.web": ["static/*"],
        "dialdoc_zoo": ["*.json", "*.md", "*.safetensors"],  # under its own name, so the core needn't import ParlAI
    },
)
