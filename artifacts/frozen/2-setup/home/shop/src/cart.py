def line_total(price, quantity):
    total = round(price * quantity, 2)
    return total
