"""Nothing, so that only the limiter is measured."""

from stamps import Stamped


class Empty(Stamped):
    pass
