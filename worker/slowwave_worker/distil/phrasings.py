"""The English phrasings that the rules distiller trusts. The first that fits a clause wins."""

import re
from typing import NamedTuple

from slowwave.fields import Kind, Type


class Phrasing(NamedTuple):
    """`attribute` may name the pattern's groups, in braces. The group `not` negates."""

    pattern: re.Pattern[str]
    kind: Kind
    attribute: str | None
    exclusive: bool
    negated: bool
    type: Type


# In a pattern, `~` stands for any adverbs, and `...` for the value.
ADVERBS = (
    r"(?:(?:(?!rarely|hardly|barely|nearly|mostly)\w+ly|also|just|still|now|much|very|quite|so"
    r"|always|do|kind of),? ){0,3}"
)
AM = r"I(?:'m|m| am) ~"
HAVE = r"I(?:'ve got| ~have(?: got)?) "
DONT = r"(?:don'?t|do not|no longer|never)"
CANT = r"(?:can'?t|cannot|can not|mustn'?t|must not)"
NOT = r"(?P<not>not |no longer )?~"
SOME = r"(?:an? )?(?:[\w-]+,? ){0,3}?"
PROPER = r"(?:the )?(?P<value>(?-i:[A-ZÀ-Þ]).*)"
WE = r"(?:we|I|the team|our team)(?:'ve| have| has)? ~"
RELATIVE = (
    r"wife|husband|partner|girlfriend|boyfriend|fianc[ée]e?|mother|mum|mom|father|dad|boss|manager"
    r"|son|daughter|sister|brother|niece|nephew|aunt|uncle|cousin|friend|dog|cat|parrot|horse|puppy"
)
JOB = (
    r"\w*(?:ologist|ician|ographer|therapist)|engineer|developer|programmer|designer|architect"
    r"|teacher|professor|student|nurse|doctor|surgeon|dentist|pharmacist|vet|lawyer|accountant"
    r"|analyst|scientist|researcher|manager|consultant|writer|journalist|artist|chef|baker|pilot"
    r"|farmer|plumber|carpenter|mechanic|librarian|midwife|paramedic|translator|firefighter"
)
DIET = r"vegan|vegetarian|pesc[ae]tarian|teetotal|gluten-free|dairy-free|kosher|halal|plant-based"
CONDITION = (
    r"diabet(?:ic|es)|c[o]?eliac(?: disease)?|asthma(?:tic)?|epilep(?:tic|sy)|pregnant|dyslexi[ac]"
    r"|colou?r[ -]?blind|deaf|blind|arthritis|migraines|adhd|high blood pressure"
    r"|(?:heart|medical|skin|chronic) condition|motion sickness|claustrophobi[ac]"
    r"|(?:respiratory|mobility|knee|back) (?:issue|problem)s?"
)
HABIT = (
    r"eat|drink|consume|wear|watch|buy|purchase|play|read|listen to|drive|fly|travel|shop|smoke"
    r"|stay|visit|dine|cook|exercise|ride|date|support"
)
PRACTICE = (
    r"use|write|run|deploy|merge|require|commit|squash|rebase|test|review|name|push|store|log|ship"
    r"|release|pin|format|lint|return|validate|hash|add|put|prefix|document|call|tag|import"
)


def _says(
    pattern: str,
    kind: Kind,
    attribute: str | None = None,
    *,
    one: bool = False,
    negated: bool = False,
    type: Type = "general",
) -> Phrasing:
    source = pattern.replace("~", ADVERBS).replace("...", r"(?P<value>\S.*)")
    return Phrasing(re.compile(source, re.IGNORECASE), kind, attribute, one, negated, type)


PHRASINGS = (
    # Constraints
    _says(rf"{AM}{NOT}(?:allergic|intolerant) to ...", "constraint", "allergic to"),
    _says(rf"{AM}{NOT}(?P<value>\w+)[ -]intolerant", "constraint", "allergic to"),
    _says(rf"{HAVE}{SOME}(?:allerg(?:y|ies)|intolerance) to ...", "constraint", "allergic to"),
    _says(
        rf"{HAVE}(?:an? )?(?:severe |mild |serious |bad )?"
        r"(?P<value>(?!no )(?:[\w-]+ ){1,4}?)(?:allerg(?:y|ies)|intolerance)",
        "constraint",
        "allergic to",
    ),
    _says(rf"{AM}{NOT}(?:an? )?(?:strict )?(?P<value>{DIET})\b", "constraint", "diet"),
    _says(
        rf"(?:I ~(?:follow|keep|adhere to|stick to)|{AM}on) (?:an? )?(?:strict )?...(?= diet)",
        "constraint",
        "diet",
    ),
    _says(
        rf"{AM}{NOT}(?:an? )?(?:type \d )?(?P<value>{CONDITION})\b(?! to)", "constraint", "health"
    ),
    _says(
        rf"(?:{HAVE}|I suffer from )(?!no ){SOME}(?P<value>{CONDITION})\b", "constraint", "health"
    ),
    _says(r"I use a (?P<value>wheelchair)", "constraint", "health"),
    _says(rf"{HAVE}(?!no ){SOME}(?:phobia|fear) of ...", "constraint", "afraid of"),
    _says(
        rf"I ~{CANT} (?P<verb>eat|drink|consume|tolerate|digest|wear|swim|fly|drive) ...",
        "constraint",
        "can {verb}",
        negated=True,
    ),
    _says(r"I ~(?:need to|must|have to) ~avoid ...", "constraint", "must avoid"),
    _says(
        r"(?P<value>(?:never|don'?t ever|do not ever|always) (?:(?:book|put|seat|call|send|schedule"
        r"|address|contact|phone|email|text|offer|show|give|sign|wake) (?:me|us|my)\b.*"
        r"|(?:suggest|recommend|book|schedule|order|answer|reply|respond) .*))",
        "constraint",
    ),
    _says(r"(?:from now on|going forward|in future),? ...", "constraint"),
    _says(
        r"(?:our|the|my) (?:team(?:'s)? |house |coding |standing ){0,2}"
        r"(?:convention|policy|house rule|team rule)s?(?: is| are|:)(?: that)? ?...",
        "constraint",
    ),
    _says(
        rf"(?:we|our team|the team) (?P<value>(?:always|never) (?:{PRACTICE})s? .*)", "constraint"
    ),
    # Facts
    _says(rf"(?:my name is|my name's|(?:you can )?call me) {PROPER}", "fact", "name", one=True),
    _says(
        rf"(?:I|we) ~(?P<not>{DONT} )?live in (?!a |an |the \w+ of|fear|hope)...",
        "fact",
        "lives in",
        one=True,
    ),
    _says(rf"{AM}{NOT}(?:living|based) in {PROPER}", "fact", "lives in", one=True),
    _says(
        rf"(?:I|we)(?:'ve| have)? ~(?:moved|relocated)(?: back| from [\w ]{{1,30}})? to {PROPER}",
        "fact",
        "lives in",
        one=True,
    ),
    _says(rf"{AM}from {PROPER}", "fact", "is from", one=True),
    _says(rf"{AM}(?P<value>\d\d) years old", "fact", "age", one=True),
    _says(rf"I ~(?P<not>{DONT} )?work (?:at|for) {PROPER}", "fact", "works at", one=True),
    _says(
        rf"I(?:'ve| have)? ~started (?:working|work|a (?:new )?job) at {PROPER}",
        "fact",
        "works at",
        one=True,
    ),
    _says(
        rf"I(?:'ve| have)? ~(?:quit|left) (?:my job at |working at ){PROPER}",
        "fact",
        "works at",
        negated=True,
    ),
    _says(r"I ~work as an? ...", "fact", "occupation", one=True),
    _says(rf"{AM}{NOT}an? (?P<value>(?:[\w-]+ ){{0,2}}(?:{JOB}))\b(?!')", "fact", "occupation"),
    _says(
        rf"my (?P<whose>{RELATIVE})(?: is (?:called|named)|'s name is|'s called) ...",
        "fact",
        "{whose}",
    ),
    _says(
        rf"{HAVE}an? (?:\w+ ){{0,3}}(?P<whose>{RELATIVE}),? (?:called|named) ...", "fact", "{whose}"
    ),
    _says(
        rf"{HAVE}(?P<value>(?:an?|two|three|four|five|\d) (?:{RELATIVE}|kid|child(?:ren)?)s?)\b"
        r"(?!'| who| that)",
        "fact",
        "has",
    ),
    _says(
        r"my (?P<what>birthday|time ?zone|address|email(?: address)?|phone number|blood type"
        r"|shoe size|native language|surname|job title) is (?:now |on )?"
        r"(?!coming|today|tomorrow|next|this|not)...",
        "fact",
        "{what}",
        one=True,
    ),
    _says(
        r"my favou?rite (?P<what>\w+(?: \w+)?) is (?:now )?...",
        "preference",
        "favourite {what}",
        one=True,
    ),
    _says(rf"I ~(?P<not>{DONT} )?speak {PROPER}", "fact", "speaks"),
    _says(rf"I ~(?P<not>{DONT} )?play (?:the |a lot of )?(?!with|around|it)...", "fact", "plays"),
    _says(
        r"I(?:'ve| have)? ~(?:stopped|quit|gave up|given up) playing (?:the )?...",
        "fact",
        "plays",
        negated=True,
    ),
    _says(
        rf"I ~(?P<not>{DONT} )?(?:keep|breed) (?P<value>(?!\w+(?:ing|ss)\b)\w+s\b|sheep|fish)",
        "fact",
        "keeps",
    ),
    _says(rf"I ~(?P<not>{DONT} )?drive an? ...", "fact", "drives", one=True),
    _says(rf"I ~(?P<not>{DONT} )?own (?:an?|two|three) ...", "fact", "owns"),
    _says(r"I (?:run|coach|chair) (?P<value>(?:(?-i:[A-Z])\w+ ?){1,3}'s .*)", "fact", "runs"),
    _says(rf"{AM}(?:staying |travell?ing |working )?in {PROPER}", "fact", "is in"),
    # Preferences
    _says(
        rf"I ~(?:dislike|hate|detest|despise|loathe|abhor|{CANT} (?:stand|bear|abide|handle)"
        rf"|{DONT} ~(?:like|love|enjoy|care for|appreciate)|(?:try to |tend to |prefer to )?avoid"
        r"|steer clear of|stay away from|(?:prefer|would rather) not(?: to)?) ...",
        "preference",
        "likes",
        negated=True,
    ),
    _says(
        rf"{AM}(?:(?:not|no longer) ~(?:an? (?:\w+ )?fan of|interested in|into|keen on|fond of"
        r"|comfortable(?: with| in| around)?)|(?:averse|opposed|sensitive) to|uncomfortable"
        r"(?: with| in| around)?|(?:afraid|scared|terrified) of|uninterested in|against) ...",
        "preference",
        "likes",
        negated=True,
    ),
    _says(
        rf"{HAVE}(?:{SOME}(?:aversion|dislike|distaste|disdain|sensitivity|low tolerance)"
        r"|(?:an? )?(?:\w+ )?(?:objection|bias)"
        r"|(?:no|zero|little) (?:interest|patience)) (?:to|for|of|in|towards?|against) ...",
        "preference",
        "likes",
        negated=True,
    ),
    _says(
        r"I ~(?:like|love|adore|enjoy|prefer|favou?r|value|prioriti[sz]e|learn best|insist on) ...",
        "preference",
        "likes",
    ),
    _says(
        rf"(?:{AM}(?:an? (?:\w+ )?fan of|passionate about|fascinated by|fond of|only interested in)"
        rf"|{HAVE}{SOME}(?:preference|passion|soft spot) for) ...",
        "preference",
        "likes",
    ),
    _says(
        rf"I ~(?:{DONT}|won'?t|will not) (?P<verb>{HABIT}|use|consider|participate in) ...",
        "preference",
        "{verb}s",
        negated=True,
    ),
    _says(r"I ~refuse to (?P<verb>\w+) ...", "preference", "will {verb}", negated=True),
    _says(
        rf"I (?:will |can )?(?:only|exclusively|strictly|always|usually) "
        rf"(?P<verb>{HABIT}|use|choose|consider) ...",
        "preference",
        "{verb}s",
    ),
    _says(r"I (?:firmly|strongly) believe in ...", "preference", "believes in"),
    _says(
        r"I find (?:it (?:\w+ )?(?:tedious|boring|stressful|exhausting) to |(?=.* (?:boring|tedious"
        r"|stressful|exhausting|annoying|overwhelming|unappealing|distracting|off-putting)\b))...",
        "preference",
        "likes",
        negated=True,
    ),
    # Notes
    _says(
        rf"{WE}(?:moved|migrated|switched|ported) (?:the |our )?"
        rf"(?P<what>(?!to |from |back |it )[\w -]{{1,40}}?)"
        r"(?: from [\w .-]{1,30}?)?(?: over| back)? to ...",
        "note",
        "{what}",
        one=True,
        type="decision",
    ),
    _says(
        rf"{WE}(?:switched|moved|changed|migrated)(?: from [\w .-]{{1,30}}?)? to "
        r"(?P<value>[\w .+#-]{1,40}?)"
        r" for (?:the |our )?(?P<what>[\w-]+(?: [\w-]+)?)",
        "note",
        "{what}",
        one=True,
        type="decision",
    ),
    _says(
        rf"{WE}(?:chose|chosen|picked|selected|adopted|went with|settled on|decided (?:on|to use))"
        r" (?!up )(?P<value>[\w .+#-]{1,40}?) for (?:the |our )?"
        r"(?P<what>[\w-]+(?: (?!because|since|as|over|and|instead|now|after)[\w-]+)?)",
        "note",
        "{what}",
        type="decision",
    ),
    _says(
        rf"(?:{WE}(?:chose|chosen|decided|agreed|settled on|opted|went with)(?: to| on| that| for)?"
        r"|let's go with|(?:the |our )?decision(?: is|:)) ...",
        "note",
        type="decision",
    ),
    _says(
        rf"(?:{WE}(?:(?:found|learned|learnt|noticed|confirmed|reali[sz]ed) (?:out |again )?that"
        r"|found out|discovered(?: that)?)|(?:it )?turn(?:s|ed) out(?: that)?,?) ...",
        "note",
        type="finding",
    ),
    _says(
        rf"(?P<value>.{{3,120}} (?:was|were|is) caused by .*|{WE}(?:fixed|solved|resolved) .* by .*"
        r"|the (?:fix|root cause|workaround)(?: for .{1,60})? (?:was|is) .*)",
        "note",
        type="fix",
    ),
    _says(
        rf"(?:{AM}an? expert (?:in|on|at|with)|I speciali[sz]e in"
        rf"|{HAVE}\w+ years(?: of|') experience (?:in|with|of)) ...",
        "note",
        type="expertise",
    ),
    _says(r"(?:remember|note|keep in mind|bear in mind) that ...", "note", type="context"),
)
