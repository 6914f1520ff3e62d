from idmfast._single_queries import *  # noqa: F403
