"""The shop's books, in SQLite."""

import sqlite3


def open_books():
    return sqlite3.connect("shop.db")


def record_sale(books, order_id, cents):
    books.execute("INSERT INTO sales VALUES (?, ?)", (order_id, cents))
