"""Payment card numbers.

One number in ten passes the Luhn check by chance, so the words around it decide. With no such
words it goes: a lost order number can be asked for again, and a leaked card cannot be taken back.
"""

import re
from collections import Counter
from collections.abc import Iterator

from slowwave_worker.language.redaction.spans import Span, Text

DIGITS = re.compile(r"\d\d\d\d[ .\u00a0-]{0,3}\d\d\d\d")
# An IBAN is matched too, and passed over, so that its middle is not taken for a card.
NUMBER = re.compile(
    r"""\b[a-z]{2}\d\d(?:[ ][a-z\d]{4}){1,2}(?:[ ]\d{4}){3,6}\b
      | (?<![a-z\d_])(?<!\d[.-])(?P<card>
            \d{13,19}
          | \d{4}(?P<gap>[ .\u00a0-]{1,3})
            (?:\d{4}(?P=gap)\d{4}(?P=gap)\d{3,4}|\d{6}(?P=gap)\d{4,5})
        )(?![a-z\d_]|[.-]\d)""",
    re.VERBOSE,
)
ISSUED = re.compile(
    r"""4\d{15} | (?:5[1-5]|2[2-7])\d{14}    # Visa, Mastercard
      | 3[47]\d{13} | 3[068]\d{12}           # American Express, Diners
      | (?:60|6[245]|35)\d{14}               # Discover, UnionPay, RuPay, JCB""",
    re.VERBOSE,
)
CARD_WORDS = r"""(?:use|card|pay)[ ][^:.\n]{0,20}for[ ][^:.\n]{1,30}:
    |card|karte|tarjeta|carte|cartão|carta|kaart|karta|kort
    |карт|卡|カード|카드|visa|amex
    |maestro|debit|credit
    |(?<![a-z])(?:cc|pan|pay|charge|bill[ ]it|use|using)(?![a-z])|with[ ]$"""
OTHER_WORDS = r"""(?<!to[ ])order|track|invoice|receipt|ticket|booking|reserv|confirm|serial|parcel
    |package|cancel|refund|return|ship|deliver|transaction|reference|account|policy|claim|member
    |loyalty|customer|voucher|barcode|licen[cs]e|phone|meter|timestamp|trace|created|updated
    |bestell|auftrag|sendung|rechnung|pedido|factura|commande|colis|suivi|ordine|zamów|заказ
    |订单|注文|주문
    |(?:gift|library|loyalty|sim|id)[ _]?card
    |(?<![a-z])(?:ids?|ts|ref|case|imei|isbn|iban|sku|ean|awb|txn|po|rma|fedex|ups|usps|dhl|seed)
        (?![a-z])
    |\#|://|[a-z]id"?[:=]|_(?:at|us|ns)\b|(?<!card)(?<!cc)(?<!my)(?<!the)[ ](?:no\.|nr\b)"""
CUE = re.compile(rf"(?P<card>(?:{CARD_WORDS})(?:[ ]?\#)?)|{OTHER_WORDS}", re.VERBOSE)
EXPIRY = re.compile(r"\W{1,3}(?:exp|cv[vc]|valid|(?:0[1-9]|1[0-2])[/|](?:20)?\d\d(?![\d/]))")
# More groups of digits on either side: a tracking number, or a row of figures.
GROUP_BEFORE = re.compile(r"\d\d[ ]$")
GROUP_AFTER = re.compile(r"[ ](?:\d{4}|\d\d)\b")
CUE_REACH_CHARS = 60
GROUPED_REACH_CHARS = 20
# In "add ... to my account", the account is something other than the number.
PREPOSITIONS = (" to ", " for ", " on ")
# Where this many numbers of one length fail the check, one that passes is another of the series.
SERIES_LENGTH = 2
# Numbers this close together are a list, and share the word that began it.
LIST_GAP_CHARS = 20
LUHN_DOUBLED = str.maketrans("0123456789", "0246813579")


def find(text: Text) -> Iterator[Span]:
    if not DIGITS.search(text.lower):
        return
    numbers = [
        (number, re.sub(r"\D", "", number[0]))
        for number in NUMBER.finditer(text.lower)
        if number["card"]
    ]
    failed = Counter(len(digits) for _, digits in numbers if not passes_luhn(digits))
    cue, previous_end = None, 0
    for number, digits in numbers:
        start, end = number.span()
        cues = list(CUE.finditer(text.lower, max(start - CUE_REACH_CHARS, previous_end), start))
        if cues:
            cue = cues[-1]
            # People group a card's digits far more often than others, so those need a closer cue.
            if number["gap"] and not cue["card"] and start - cue.end() > GROUPED_REACH_CHARS:
                cue = None
        elif not previous_end or start - previous_end > LIST_GAP_CHARS:
            cue = _cue_after(text.lower, end)
        previous_end = end
        is_in_series = failed[len(digits)] >= SERIES_LENGTH
        if passes_luhn(digits) and _is_card(number, digits, cue, is_in_series):
            yield start, end


def _cue_after(text: str, end: int) -> re.Match[str] | None:
    if text.startswith(PREPOSITIONS, end):
        return None
    return CUE.search(text, end, end + CUE_REACH_CHARS // 2)


def passes_luhn(digits: str) -> bool:
    return sum(map(int, digits[::-2] + digits[-2::-2].translate(LUHN_DOUBLED))) % 10 == 0


def _is_card(
    number: re.Match[str], digits: str, cue: re.Match[str] | None, is_in_series: bool
) -> bool:
    text, (start, end) = number.string, number.span()
    is_issued = bool(ISSUED.fullmatch(digits))
    if is_issued and EXPIRY.match(text, end):
        return True
    if cue:
        return bool(cue["card"]) and (is_issued or (cue.end() <= start and digits[0] in "3456"))
    is_longer = number["gap"] and (
        GROUP_BEFORE.search(text, max(start - 3, 0), start) or GROUP_AFTER.match(text, end)
    )
    return is_issued and not (is_longer or is_in_series)
