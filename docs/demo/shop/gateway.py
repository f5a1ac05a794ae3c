"""What the payment provider can answer."""


class Timeout(Exception):
    """No answer came. The charge may have gone through all the same."""


class Declined(Exception):
    """The bank refused the card."""
