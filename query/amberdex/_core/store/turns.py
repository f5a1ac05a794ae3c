"""A turn is a user's message and what follows it in its thread. Its first message has the files that it touched."""

from collections.abc import Iterable

from amberdex._core.store.corpus import Corpus

_MOST_MESSAGES = 400
_BRANCH_TAG = "branch:"


def request_of(corpus: Corpus, message: int) -> int:
    """The thread's first message, where nothing was asked before."""
    first: int = corpus.layout.thread.item(message)
    asked = corpus.with_role("user")[first : message + 1].nonzero()[0]
    return first + int(asked[-1]) if len(asked) else first


def branch_of(corpus: Corpus, request: int) -> str | None:
    tags = corpus.documents([request])[0].tags
    return next((tag.removeprefix(_BRANCH_TAG) for tag in tags if tag.startswith(_BRANCH_TAG)), None)


def replies_to(corpus: Corpus, request: int) -> list[int]:
    """The agent's own. A sub-agent's report surveys the code, and does not say why it was changed."""
    thread, is_user, is_reply = corpus.layout.thread, corpus.with_role("user"), corpus.with_role("assistant")
    replies = []
    for number in range(request + 1, min(request + _MOST_MESSAGES, corpus.document_count)):
        if is_user[number] or thread[number] != thread[request]:
            break
        if is_reply[number] and not corpus.layout.is_report[number]:
            replies.append(number)
    return replies


def later_requests(corpus: Corpus, request: int) -> list[int]:
    following = slice(request + 1, request + _MOST_MESSAGES)
    thread = corpus.layout.thread
    is_later = corpus.with_role("user")[following] & (thread[following] == thread[request])
    later: list[int] = (is_later.nonzero()[0] + request + 1).tolist()
    return later


def first_chunks(corpus: Corpus, documents: Iterable[int], chars: int) -> dict[int, str]:
    """Of each document, the text of as few as have more than so many characters."""
    first_chunk = corpus.layout.first_chunk
    texts = dict.fromkeys(documents, "")
    wanted = {number: first_chunk.item(number) for number in texts}
    while wanted:
        for number, text in zip(wanted, corpus.texts(list(wanted.values())), strict=True):
            texts[number] += text
        wanted = {
            number: chunk + 1
            for number, chunk in wanted.items()
            if chunk + 1 < first_chunk[number + 1] and len(" ".join(texts[number].split())) <= chars
        }
    return texts
