"""The int8 engine: torch modules, exported once and then run on a CPU by OpenVINO."""
