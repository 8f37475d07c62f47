"""Whether a name announces a credential, and whether the value beside it is one.

Masking too much is a fault as well: `TOKEN_TTL=30` must reach the command parser, and `secretName`
the diagnosis. So the last word of a name decides how sure we are, and the less sure the name makes
us, the more the value itself has to look like a credential.
"""

import re
from enum import IntEnum
from functools import lru_cache

MASK = "[REDACTED]"


class Level(IntEnum):
    NONE = 0
    HINT = 1
    """`STRIPE_KEY`, `tlsSecret`: only a value that looks random."""
    TOKEN = 2
    """`API_TOKEN`: anything but a small number, an address or a mode."""
    PASSWORD = 3
    """`DB_PASSWORD`: anything but a placeholder."""


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Every name that `level_of` accepts contains one of these, so text is searched for them alone.
NAME_STEMS = vocabulary(
    "pass pwd pw secret token key auth cred sig cookie salt pepper session sessid jwt psk dsn webhook"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PASSWORD = re.compile(
    r".*(?:password|passwd|passphrase|passcode)s?|(?:db|my|user|admin|root)?pwd?"
    r"|(?:db|require|store|key|user|admin|root|smtp|ssh|my|redis|mysql)pass"
)
_KEY_KINDS = (
    "api|access|secret|private|priv|signing|sign|encryption|encrypt|master|license|licence|auth|account"
    "|shared|app|application|client|hmac|jwt|aes|admin|ssh|subscription|unseal|cookie|crypto"
)
_TOKEN = re.compile(
    rf".*(?:secret|token)|(?:{_KEY_KINDS}) ?keys?|(?:master|basic|redis)?auth|authorization|pass"
    r"|cred(?:ential)?s?|cookie|psk|pepper|(?:j|php)sess(?:ion)?id"
)
_HINT = re.compile(r"keys?|secrets|tokens|sig|signature|salt|session|jwt|dsn|webhook")
_VARIANTS = vocabulary(
    "prod production dev staging stage test qa old new current previous next primary secondary backup ro rw"
    " value val b base encoded enc hash plain plaintext raw str string data txt confirm confirmation v"
)
_ABOUT = vocabulary(
    "name names ref refs file files filename path dir directory url uri endpoint host port ttl timeout type"
    " id ids uid length len size count enabled namespace arn version expiry expiration mode method provider"
    " issuer audience algorithm alg env stdin prefix policy user username fingerprint checksum sha digest"
    " class region service server addr address image pod"
)
_NOT_SECRET = re.compile(
    r"(?:^| )(?:(?:public|pub|cache|partition|idempotency|sort|foreign|topology|label|object|s|lock|row)"
    r" keys?|(?:proxy|fastcgi|uwsgi|grpc|first|second|render) pass|checksum .*|no password)$"
)
# These hold the name of a Secret, or of a key in one.
_REFERS = re.compile(
    r"(?:^| )(?:existing .*|(?:tls|ssl|pull|cert|certificate|ca|k s|kube|kubernetes|credentials?|password)"
    r" secret|ingress .*secret)$"
)
_PLACEHOLDER = re.compile(
    r"\$\(.*|\$\{.*\}.*|\$\{?[A-Z_][A-Z0-9_]*|\$[a-z_]*(?:pass|pwd|token|secret|key)[a-z_]*"
    r"|\$?\{\{.*|\{[a-z_]*\}|[01]|\([a-z]+\)|%\w+%|%[svq]"
    r"|<[^<>]*>|<[a-z]+|[*•.…?_-]+|[xX]{3,}|\W*(?i:redacted|filtered|hidden|masked)\W*|\[\]|[|>][+-]?"
    r"|(?i:true|false|yes|no|on|off|null|nil|none|undefined|unset|empty|required|optional|enabled|disabled)"
    r"|(?:file:/{0,2}|~|\.{1,2})?(?:/[a-z0-9_.-]+)+/[\w.-]+/?|(?:vault|arn|secretref|ref\+\w+):\S+"
    r"|(?:os\.environ|os\.[gG]etenv|process\.env|System\.getenv)\b.*",
    re.DOTALL,
)
_SETTING = re.compile(
    r"\d{1,7}(?:\.\d+)*[a-z]{0,2}|[a-z][a-z0-9+]*://\S*|/[a-z0-9_./-]*|[\w.-]+:\d{2,5}"
    r"|[a-z0-9.:-]+(?:/[a-z0-9._-]+)+[:@][\w.:@-]+|[a-z-]+:(?:latest|v?\d+\.[\w.-]+)"
    r"|[\w-]+\.(?:pem|key|crt|json|ya?ml|txt|p12|jks)"
    r"|(?i:basic|bearer|digest|ldap|oidc|oauth2?|saml|jwt|m?tls|iam|sso|token|password|anonymous|default|auto"
    r"|trust|md5|scram[\w-]*|plain|kerberos|include|omit|same-origin|ok|success|failed|expired|invalid|missing)"
)
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OBJECT_NAME = re.compile(
    r"[a-z0-9-]+/[a-z0-9.-]+|regcred|(?:[a-z0-9]+-)+(?:tls|certs?|creds|credentials|keys|db|auth|config|env"
    r"|secrets|registry|app|ca)(?:-[a-z0-9]{1,10})?"
    r"|(?!(?:super|top|very|my|a|the|no|not|so|big|dev|test)-)[a-z]+-secret"
)
_PLAIN_NAME = re.compile(r"[a-z]+\d?(?:[-/.](?:[a-z]+\d?|v?\d{1,4}))+|htpasswd|auth")
_KEY_NAME = re.compile(r"(?:[a-z]+[_.-])?(?:password|token|username|api[_-]?key)")
_RUN = re.compile(r"[A-Za-z0-9+]{12,}")
_FLIP = re.compile(r"[a-z][A-Z]|[A-Za-z][0-9]|[0-9][A-Za-z]")
_NOT_TYPED_SECRET = re.compile(
    r"[A-Z]?[a-z]+(?:[-'’/_.][A-Za-z][a-z]*)*|[A-Z]+(?:_[A-Z0-9]+)*-?|[\w.-]+=[^=].*|--?[a-z].*|[a-z-]+-\d{1,2}"
    r"|[a-z]+(?:[A-Z][a-z]{2,})+|[A-Z]{0,4}(?:[A-Z][a-z]{2,})+(?:IP|OK)?"
    r"|[a-z0-9-]+/[a-z0-9./-]+|v?[\d.:TZ/-]*[.:/-][\d.:TZ/-]*"
    r"|[a-z0-9-]+-[a-z0-9]{8,10}-[a-z0-9]{5}|(?i:base64|sha-?\d+|utf-?8|argon2\w*|pbkdf2|[hre]s256)|\w+\(.*"
)


@lru_cache(maxsize=4096)
def level_of(name: str) -> Level:
    words = [word.lower() for word in _WORD.findall(name[-120:])]
    while len(words) > 1 and words[-1] in _VARIANTS:
        words.pop()
    phrase = " ".join(words)
    if not words or _NOT_SECRET.search(phrase):
        return Level.NONE
    if phrase.endswith(("secret id", "session id")) or _REFERS.search(phrase):
        return Level.HINT
    last = words[-1]
    if last in _ABOUT:
        return Level.NONE
    if _PASSWORD.fullmatch(last) or (last == "pass" and len(words) > 1):
        return Level.TOKEN if name in ("PWD", "OLDPWD") else Level.PASSWORD
    if _TOKEN.fullmatch(last) or _TOKEN.fullmatch(" ".join(words[-2:]) if last[:3] == "key" else ""):
        return Level.TOKEN
    inside = any(_PASSWORD.fullmatch(word) or word in ("secret", "token", "key") for word in words)
    return Level.HINT if inside or _HINT.fullmatch(last) else Level.NONE


def is_placeholder(value: str) -> bool:
    """Whether it only stands for a credential: `$(VAR)`, `<none>`, a path, the mask."""
    return not value.strip() or bool(_PLACEHOLDER.fullmatch(value))


def looks_random(value: str) -> bool:
    """Whether a machine made it up. Names are cut into short parts, and rarely mix cases and digits."""
    return " " not in value and any(len(_FLIP.findall(run)) * 5 >= len(run) for run in _RUN.findall(value))


def looks_typed(value: str) -> bool:
    """Whether a word in a sentence is more likely a password than English, a name or a number."""
    if value.isdigit():
        return len(value) >= 6
    return len(value) >= 5 and not _NOT_TYPED_SECRET.fullmatch(value)


def names_a_secret(key: str, value: str) -> bool:
    """Whether an annotation such as `example.com/auth-secret` holds the name of a Secret."""
    annotation = key.endswith("-secret") and "/" in key
    return annotation and bool(_PLAIN_NAME.fullmatch(value)) and not looks_random(value)


def is_credential(name: str, value: str) -> bool:
    """Whether a value that is assigned to this name must be masked."""
    level = level_of(name)
    if not level or is_placeholder(value):
        return False
    if level is Level.PASSWORD:
        return True
    if _SETTING.fullmatch(value):
        return False
    bare = name.lower().lstrip("-")
    if names_a_secret(name, value):
        return False
    if level is Level.HINT:
        if UUID.fullmatch(value):
            return bare not in ("key", "keys") and "session" not in bare
        return (
            len(value) >= (15 if bare == "key" else 12)
            and not re.search(r"[\n@]|sha256:", value)
            and looks_random(value)
        )
    if name == "auth":  # As often a service or a container as a setting.
        return looks_typed(value.rstrip(":"))
    if bare == "secretkey" and _KEY_NAME.fullmatch(value):
        return False
    return not (bare in ("secret", "credentials") and _OBJECT_NAME.fullmatch(value))
