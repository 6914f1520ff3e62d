"""Credal networks learned with the IDM, and dependency trees."""

from idmfast.network.credal import CredalNetwork
from idmfast.network.dependency import DependencyTree, dependency_tree

__all__ = ["CredalNetwork", "DependencyTree", "dependency_tree"]
