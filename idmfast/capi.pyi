from idmfast._interop.single_queries import *  # noqa: F403
