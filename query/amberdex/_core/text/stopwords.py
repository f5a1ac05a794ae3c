"""Words that a query drops when it has others. The index keeps them all, so `get` and `self` can be found."""

from functools import cache

_ENGLISH = """
    a about after again also am an and any are as at be because been before being both but by can could
    d did didn do does doesn doing don during each for from had has have having he her here hers him his
    how i if in into is isn it its just ll m many me might more most much must my no nor not of often on once
    or other our ours over re s shall she should so some such t than that the their theirs them then
    there these they this those through to too under until us ve very via was we were what when where
    whether which while who whom whose why will with would you your yours
"""

# Folded, as the analyzer sees them.
_OTHERS = {
    "spanish": "a al como con cual cuales cuando cuantos de del donde el ella en es esta este fue ha la las "
    "le lo los mas o para por que quien se son su sus un una y",
    "portuguese": "a ao as com como da das de do dos e em esta este foi mais na nas no nos o onde os ou "
    "para por qual quando que quem sao se seu sua um uma",
    "german": "als am an auf aus bei das dem den der des die ein eine einem einen einer es fur hat im in "
    "ist mit oder sich sind und von wann war warum was welche wer wie wir wird wo zu zum zur",
    "french": "a au aux avec ce comment d dans de des du elle en est et il l la le les ou par pour qu "
    "quand que quel quelle qui se sont sur un une",
}


@cache
def stopwords(language: str) -> frozenset[str]:
    return frozenset((_ENGLISH + _OTHERS.get(language, "")).split())


@cache
def any_language() -> frozenset[str]:
    return frozenset(" ".join([_ENGLISH, *_OTHERS.values()]).split())
