def test_a_card_is_charged_once(card):
    assert charge_card(card, 5).count == 1
