"""The counting behind the implicative analysis."""
