"""The asv suite. Each class is a workload, which compare.py also times beside its peer."""
