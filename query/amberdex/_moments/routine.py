"""The words of go-aheads, thanks and everyday chores. A prompt that has no others has no subject."""

import re
import unicodedata

from amberdex._core.text.stopwords import any_language

# Without accents. Other languages borrow most of git's words.
_ROUTINE = frozenset(
    """
    ok okay k y yes yeah yep yup sure nope please pls thanks thank thx good great nice perfect fine cool awesome lgtm
    looks sounds right alright go ahead continue proceed done finished next now still try retry let lets all
    everything stop wait undo revert fix work works worked fail fails failed failing failure failures make take look
    commit commits committed push pushed pull merge merged rebase squash stash branch main master origin upstream remote
    pr prs draft open create new change changes changed conflict conflicts resolve review comment comments address
    run rerun test tests lint build ci check status git ship got parent feedback
    si vale bien bueno perfecto gracias adelante sigue continua hazlo haz dale favor cambios sube todo parece ve listo
    sim obrigado obrigada pode seguir segue frente faz faca otimo beleza certo tudo bom
    ja gut danke bitte weiter mach machen los sieht passt genau super alles anderungen committen pushen committe pushe
    oui merci accord vas va allez fais continuez parfait bon tres ca semble plait pousse
    va bene grazie avanti vai procedi fai pure ottimo ga door goed bedankt dank je tak dalej dzieki dobrze
    evet tamam devam et tesekkurler ya lanjut lanjutkan terima kasih
    да ок хорошо спасибо давай продолжаи дальше отлично и коммит пуш закоммить запушь сделаи пожалуиста
    네 응 좋아 좋아요 계속 계속해 계속해줘 진행해 진행해줘 고마워 감사합니다 커밋 푸시 커밋하고 푸시해 푸시해줘 해줘
    """.split()
)
# A link, a skill, or the branch that a chore is done with.
_WHERE = re.compile(r"https?://\S+|(?<!\S)/[\w:-]+(?!\S)|\b(?:parent|origin|branch|onto)[ /][\w.-]*[/-]\S+")
_UNSPACED = re.compile(
    "好的|可以|继续|繼續|谢谢|謝謝|没问题|看起来|不错|提交|推送|然后|一下|代码|[好并並和请請吧了是的对嗯]"
    "|はい|了解|ありがとう|ございます|続けて|進めて|続き|お願い|します|ください|コミット|プッシュ|して|いいですね|どうぞ|[とを]"
)


def telling_words(text: str) -> set[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", _WHERE.sub(" ", text).casefold()))
    words = re.findall(r"\w+", _UNSPACED.sub(" ", unicodedata.normalize("NFC", bare)))
    return set(words) - _ROUTINE - any_language()
