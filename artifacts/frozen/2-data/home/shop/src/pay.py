def charge_card(card, amount):
    token = vault.token_of(card)
    return gateway.charge(token, amount, retries=3)
