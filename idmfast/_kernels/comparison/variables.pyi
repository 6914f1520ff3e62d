from typing_extensions import disjoint_base

@disjoint_base
class MemberList:
    size: int
    def __init__(self, size: int, has_tables: bool) -> None: ...
