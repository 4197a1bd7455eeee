"""Secrets that say what they are: vendors' keys, signed tokens, private keys, webhooks."""

import re
from collections.abc import Iterator

from slowwave_worker.language.redaction.spans import Span, Text

# Every key is, or holds, a long unbroken run. Most chat has none, and is done with at once.
LONG_RUN = re.compile(r"(?<![!-~])[!-~]{20,}")

# Slugs begin this way too (sk-learn-tutorial), so a capital or a long random run must follow.
SHORT_PREFIX = r"""
    (?:sk[-_]|xai-|pplx-|sw_|r8_|tvly-|nvapi-|pcsk_|csk-|lsv2_|sbp_|sb_secret_|hv[sb]\.|dp\.[ps]t\.)
    (?=[\w-]{0,60}?(?:[A-Z]|[a-z\d]{20})) [\w-]{20,}"""
# These are also the beginnings of ordinary identifiers (hf_hub_download), which have more parts.
PREFIX_AND_RUN = r"""
    (?:(?:hf|npm|gsk|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_api|ntn|secret|rubygems|glsa|sntry[su]|rnd
         |pul|phx|tfp|gh[pousr]|whsec)_ | key- | dapi | EAA[A-Z])
    (?=[A-Za-z]{0,40}\d|[a-z\d]{0,9}[A-Z]{2}) [A-Za-z\d]{24}[\w+/=-]*"""
DISTINCT_PREFIX = r"""
    (?:[sr]k_(?:live|test)_|xox[abeprs][-.]) [\w-]{10,}
  | (?:github_pat_|gl(?:pat|rt|dt|ptt)-|xapp-|GOCSPX-|AIza|ya29\.|1//0|dckr_pat_|figd_
      |sq0(?:atp|csp)-|xkeysib-|PMAK-|NRAK-|pscale_(?:pw|tkn)_|tskey-|ATATT3|ATBB
      |AGE-SECRET-KEY-1|pypi-Ag|pat-(?:na|eu)1-) [\w=-]{20,} (?:\.[\w-]{8,})*"""
AWS_KEY_ID = r"(?:AKIA|ASIA)[A-Z\d]{16}\b"
JWT = r"eyJ[\w-]{8,}+\.[\w-]*+\.[\w-]*+(?:\.[\w-]{8,}+)*"
SENDGRID = r"SG\.[\w-]{20,}+\.[\w-]{20,}"
TELEGRAM = r"(?:bot)?\d{8,10}:AA[\w-]{32,}"
DISCORD = r"[MNO][A-Za-z\d]{23,27}\.[\w-]{6}\.(?=[\w-]{0,26}[A-Z\d])[\w-]{27,}"
MAILCHIMP = r"[a-f\d]{32}-us\d\d?\b"
# A key starts a word, or follows an escaped line break or an encoded character.
KEY = re.compile(
    rf"""(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[23][0AD])) (?P<secret>{SHORT_PREFIX}|{PREFIX_AND_RUN}
    |{DISTINCT_PREFIX}|{AWS_KEY_ID}|{JWT}|{SENDGRID}|{TELEGRAM}|{DISCORD}|{MAILCHIMP})""",
    re.VERBOSE | re.ASCII,
)
# Whoever has one of these addresses can use it.
SIGNED_URL = re.compile(
    r"""(?:hooks\.slack\.com/(?:services|workflows|triggers)/ | discord(?:app)?\.com/api/webhooks/
         | [?&;](?:sig|X-Amz-Signature|X-Goog-Signature)=) (?P<secret>[\w/%+=-]{20,})""",
    re.VERBOSE | re.ASCII,
)
PASSWORD_HASH = re.compile(
    r"(?P<secret>\$(?:2[aby]|argon2id?|apr1|[156y])\$[\w./+=,$]{20,})", re.ASCII
)
# An AWS secret has no prefix: it is 40 characters of base64 in a text that holds a key's id.
AWS_SECRET = re.compile(r"(?<![A-Za-z\d/+])(?![a-f\d]{40})[A-Za-z\d/+]{40}(?![\w/+=])")

# The body is read line by line, so that a key cut short does not take the rest of the text along.
PRIVATE_KEY = re.compile(
    r"""-----BEGIN\ [A-Z\d ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: [\s>"'+,\#]*+
        (?: \\{1,2}[nr] | (?:Proc-Type|DEK-Info|Version|Comment):\ [^\n\\]{0,80}
          | [A-Za-z\d+/=]{16,}+ | [A-Za-z\d+/=]++(?=(?:[\s>"'+,]|\\[nr]){0,24}(?:-----END|=)) )
    )++
    (?:[\s>"'+,\#]*+-----END\ [A-Z\d ]{0,40}-----)?""",
    re.VERBOSE,
)


def find(text: Text) -> Iterator[Span]:
    if "PRIVATE KEY" in text.written:
        yield from (key.span() for key in PRIVATE_KEY.finditer(text.written))
    has_aws_id = "AKIA" in text.written or "ASIA" in text.written
    beside_aws_id = has_aws_id and re.search(AWS_KEY_ID, text.written)
    for run in LONG_RUN.finditer(text.written):
        for shape in (KEY, SIGNED_URL, PASSWORD_HASH):
            yield from (key.span("secret") for key in shape.finditer(text.written, *run.span()))
        if beside_aws_id:
            yield from (key.span() for key in AWS_SECRET.finditer(text.written, *run.span()))
