"""How long late data waits, so that a trickle of it is revised in batches."""

_FIRST_REST_S, _LONGEST_REST_S = 1.0, 8.0
_REST_PER_WORK, _LONGEST_EARNED_REST_S = 3, 120.0


class Pace:
    """The first late basket is taken at once. While more keep coming, the rests double."""

    def __init__(self) -> None:
        self._rest_s = 0.0
        self._due_s = -float("inf")

    def is_due(self, now_s: float) -> bool:
        return now_s >= self._due_s

    def revised(self, began_s: float, now_s: float) -> None:
        """A costly revision earns a longer rest, so that revising leaves time for all else."""
        goes_on = began_s < self._due_s + _LONGEST_REST_S
        self._rest_s = min(2 * self._rest_s, _LONGEST_REST_S) if goes_on else _FIRST_REST_S
        earned_s = min(_REST_PER_WORK * (now_s - began_s), _LONGEST_EARNED_REST_S)
        self._due_s = now_s + max(self._rest_s, earned_s)
