"""Secrets known by where they stand: in a URL, a header, a command or a call."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from slowwave_worker.language.redaction.labels import Kind
from slowwave_worker.language.redaction.spans import Span, Text
from slowwave_worker.language.redaction.values import Evidence, is_secret


class Place(NamedTuple):
    """Where a secret stands. The pattern reads lower case, and only text that has a cue."""

    cues: tuple[str, ...]
    pattern: re.Pattern[str]
    kind: Kind
    evidence: Evidence


def _place(
    cues: str, pattern: str, kind: Kind = Kind.PASSWORD, evidence: Evidence = Evidence.CERTAIN
) -> Place:
    return Place(tuple(cues.split("|")), re.compile(pattern, re.VERBOSE), kind, evidence)


# One word of a shell command, quoted or not.
ARGUMENT = r"""(?P<quote>["'])?(?P<secret>(?(quote)(?:(?!(?P=quote)).){1,256}|[^\s"'`-][^\s"`]*))"""
QUOTED = r"""(?P<quote>["'])(?P<secret>(?:(?!(?P=quote)).){1,256})(?P=quote)"""
USER = r"[\w.@+\\-]{1,64}+"


def _option(commands: str, option: str, evidence: Evidence = Evidence.CERTAIN) -> Place:
    # -p is a port, a path or a project to most commands, so the command must be named.
    between = rf"(?:(?:[ ]|\\\n)++(?!{commands})[^\s|;]{{1,200}}+){{0,16}}?(?:[ ]|\\\n)++"
    pattern = rf"(?:{commands})[\w.-]{{0,12}}+{between}(?:{option}){ARGUMENT}"
    return _place(commands, pattern, evidence=evidence)


# The password runs to the last @ before the path. A port followed by a query is no password.
URL_PASSWORD = _place(
    "://",
    r"""://[^\s:/?\#]{0,128}+: (?!\d{1,5}[/?\#,;"')])
        (?P<secret>[^\s/"]{1,256}|(?:(?!://)[^\s@"]){1,128}) @(?=[\w\[$<{])""",
)
URL_TOKEN = _place("://", r"://(?P<secret>[\w-]{20,}+)(?::[\w-]{0,16})?@", Kind.TOKEN)
# user:password@tcp(host) in Go, and user/password@host for Oracle.
DSN = _place(
    "@tcp(|sqlplus|jdbc:oracle",
    r"(?:(?:sqlplus[ ]|thin:)\w{1,64}/|\w:(?=[^\s:]{1,128}@tcp\())(?P<secret>[^\s:]{1,128})@",
)
BEARER = _place("bearer", r"bearer[ ]{1,4}(?P<secret>[\w.~+/=|:-]{7,}[\w=+/-])", Kind.TOKEN)
AUTHORIZATION = _place(
    "authorization",
    r"""authorization[\\"'\]]{0,3}[ ]?[:=,][ ]?f?[\\"']{0,2}
        (?:basic|bearer|token|bot|api-?key|key|oauth|ssws|negotiate|ntlm)[ ]
        (?P<secret>[\w.~+/=|:-]{7,}[\w=+/-])""",
    Kind.KEY,
)
USER_OPTION = _option(
    "curl|wget|http", rf"""(?:-u|--user|--proxy-user|-a|--auth)[ =]?["']?{USER}:(?!//)"""
)
MYSQL_OPTION = _option("mysql|mariadb", r"-p(?=\S)")
PASSWORD_OPTION = _option(
    "sshpass|login|mongo|sqlcmd|mosquitto_|ipmitool|zip|7z", "-p[ ]?", Evidence.STATED
)
REDIS_OPTION = _option("redis-cli", "(?:-a|auth)[ ]")
LDAP_OPTION = _option("ldap", "-w[ ]")
HTPASSWD = _option("htpasswd", rf"-\w{{0,4}}b\w{{0,4}}[ ]\S{{1,200}}[ ]{USER}[ ]")
NET_USER = _place("net user", rf"net[ ]user[ ]{USER}[ ]{ARGUMENT}", evidence=Evidence.STATED)
SQL_USER = _place("identified ", rf"identified[ ](?:with[ ]\w{{1,40}}[ ])?by[ ]{QUOTED}")
# smtp.login("ada", "..."), auth=("ada", "...")
LOGIN_CALL = _place(
    "login|auth|credential|connect|wifi.begin",
    rf"""(?:login|auth|authenticate|credentials?|connect(?:ion)?|wifi\.begin)[ ]?=?[ ]?\(
         (?:[^(),\n]{{1,128}}+,[ ]?){{1,2}} {QUOTED}[ ]?\)""",
    evidence=Evidence.STATED,
)
# "log in with ada / ...", "creds: ada:..."
LOGIN_PAIR = _place(
    "login|log in|logged in|sign in|cred|user|account|zugang",
    rf"""(?:log(?:ged)?[ ]?in|sign[ ]in|cred(?:ential)?s|user(?:name)?/pass(?:word)?|account
           |zugangsdaten):?[ ](?:[\w']{{1,20}}+:?[ ]){{0,5}}?{USER}(?:[ ]/[ ]|[:/](?!/))
         (?P<secret>[^\s"`/]{{5,128}}[^\s"`.,)/])(?![^\s.,)"`])""",
    evidence=Evidence.NEARBY,
)
EMAIL_PAIR = _place(
    "@",
    r"""@[\w-]{1,64}+(?:\.\w{2,24}+){1,4}:(?![^\s/]{1,128}@[\w-]{1,64}\.\w)
        (?P<secret>[^\s"`/]{5,128}[^\s"`.,/])(?![^\s.,"`])""",
    evidence=Evidence.NEARBY,
)
SPACED_PAIR = _place(
    " / ",
    rf"""(?:(?:login|cred(?:ential)?s)(?::|[ ]is|[ ]are)[ ]{USER}|@[\w.-]{{1,64}}+)[ ]/[ ]
         (?P<secret>\S{{5,128}}[^\s.,])""",
    evidence=Evidence.STATED,
)
# "my old password was ..., and the new one is ..."
NEW_ONE = _place(
    "new one",
    r"""(?:password|pwd?\b)[^\n]{1,80}?new[ ]one(?:[ ]is:?|'s|:)[ ]
        (?P<secret>\S{3,128}[^\s.,])""",
    evidence=Evidence.STATED,
)
PIPED = _place(
    "-stdin|sudo -s|chpasswd",
    r"""echo[ ](?:-n[ ])?["']?(?:\w{1,32}:)?(?P<secret>[^\s"']{1,256}+)["']?[ ]?\|
        [^|\n]{0,120}?(?:-stdin|sudo[ ]-s|chpasswd)""",
)
SECURE_STRING = _place("securestring", rf"convertto-securestring[ ](?:-string[ ])?{QUOTED}")
# Files whose lines are a name, a space and a value.
DIRECTIVE = _place(
    "requirepass|masterauth|machine ",
    rf"""(?:requirepass|masterauth|login[ ]{USER}\s{{1,9}}password)[ ]
         (?=\S{{1,256}}+(?:\n|$)){ARGUMENT}""",
)
PGPASS = _place(":543", r":543\d:[\w*-]{1,64}:[\w*.-]{1,64}:(?P<secret>\S+)")
WIFI_CODE = _place("wifi:", r"wifi:(?:[tsh]:[^;\n]{0,64};){0,3}p:(?P<secret>[^;\n]{1,64});")
PLACES = (
    URL_PASSWORD,
    URL_TOKEN,
    DSN,
    BEARER,
    AUTHORIZATION,
    USER_OPTION,
    MYSQL_OPTION,
    PASSWORD_OPTION,
    REDIS_OPTION,
    LDAP_OPTION,
    HTPASSWD,
    NET_USER,
    SQL_USER,
    LOGIN_CALL,
    LOGIN_PAIR,
    EMAIL_PAIR,
    SPACED_PAIR,
    NEW_ONE,
    PIPED,
    SECURE_STRING,
    DIRECTIVE,
    PGPASS,
    WIFI_CODE,
)
CUES = tuple({cue for place in PLACES for cue in place.cues})


def find(text: Text) -> Iterator[Span]:
    if not text.mentions(CUES):
        return
    for place in PLACES:
        if text.mentions(place.cues):
            for match in place.pattern.finditer(text.lower):
                start, end = match.span("secret")
                if is_secret(text.written[start:end], place.kind, place.evidence):
                    yield start, end
