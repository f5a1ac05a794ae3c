"""Taking money from a customer's card."""

from gateway import Declined, Timeout


class PaymentFailed(Exception):
    pass


def charge(gateway, order):
    try:
        return gateway.charge(order.card, order.total)
    except (Timeout, Declined) as error:
        raise PaymentFailed(order.id) from error
