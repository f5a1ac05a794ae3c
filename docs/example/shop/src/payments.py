import time


def charge_with_retry(gateway, order, attempts=3):
    """Charge a card, and wait twice as long after each timeout."""
    for attempt in range(attempts):
        try:
            return gateway.charge(order.id, order.total_cents)
        except TimeoutError:
            time.sleep(2**attempt)
    raise TimeoutError(order.id)


def refund(gateway, order):
    """Give the whole amount back to the customer."""
    return gateway.refund(order.id)
