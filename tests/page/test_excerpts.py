from playwright.sync_api import expect

from page.browsing import ask


def test_a_commits_card_has_its_subject_once(visit):
    page = visit()
    ask(page, "retry when the network drops a call")
    card = page.locator(".entry", has_text="Retry when the network drops").first
    expect(card.locator(".kind")).to_have_text("commit")
    assert card.inner_text().count("network") == 1


def test_a_quote_loses_markdowns_punctuation_and_keeps_a_glob(visit):
    text = "## Parts\n| a | b |\n|---|:---:|\n**Skip** src/** and **/dist |---|---| now"
    shown = visit().evaluate(
        "text => import('/excerpts.js').then(({plain, quoted}) => [plain(text), quoted(text).join('')])", text
    )
    assert [" ".join(each.split()) for each in shown] == ["Parts | a | b | Skip src/** and **/dist now"] * 2
