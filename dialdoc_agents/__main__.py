"""`python -m dialdoc_agents` is the `dialdoc` command."""

from dialdoc_agents.cli import main

raise SystemExit(main())
