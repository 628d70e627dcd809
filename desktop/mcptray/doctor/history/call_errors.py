"""What the error of a tool call can only mean. Each row has a pattern, and a sample that it must match."""

from enum import Enum

from mcptray.common.i18n import tr_noop
from mcptray.common.regexes import regex


class CallError(Enum):
    """The first that matches counts. `is_lasting` is False where a call's own arguments could be to blame."""

    def __init__(self, pattern: str, sample: str, reason: str, remedy: str, is_lasting: bool = True) -> None:
        self.pattern = regex(pattern)
        self.sample, self.reason, self.remedy, self.is_lasting = sample, reason, remedy, is_lasting

    def named_in(self, error: str) -> str:
        found = self.pattern.search(error)
        return next(filter(None, found.groups()), "") if found else ""

    FILE_REFUSED = (
        r"(?i)\bEROFS\b|read-only file system|\bEACCES\b|Errno 13\]|WinError 5\]|unable to open database file"
        r"|ENOENT.{0,40}mkdir '/[^/']+'",
        "[Errno 30] Read-only file system: 'journal'",
        tr_noop("the system refuses it a file or folder"),
        tr_noop("Give it a place that you may read and write, in its args or env."),
    )
    DISK_FULL = (
        r"(?i)\bENOSPC\b|no space left on device",
        "OSError: [Errno 28] No space left on device",
        tr_noop("the disk is full"),
        tr_noop("Free some space."),
    )
    NO_MEMORY = (
        r"heap out of memory|\bMemoryError|OutOfMemoryError",
        "FATAL ERROR: Allocation failed - JavaScript heap out of memory",
        tr_noop("it runs out of memory"),
        tr_noop("Ask it for less at a time, or raise its runtime's memory limit."),
    )
    NO_VARIABLE = (
        r"\b([A-Z][A-Z0-9]*_[A-Z0-9_]+)\W{0,2}(?: environment variable)?(?: is)? ?"
        r"(?:not (?:set|defined|configured)|required|missing|未设置|未配置)"
        r"|(?:KeyError: '|(?i:missing|please set|缺少|请设置)[^A-Z\n]{0,40})([A-Z][A-Z0-9]*_[A-Z0-9_]+)",
        "Error: NOTES_API_KEY environment variable is not set",
        tr_noop("a variable that it needs is not set"),
        tr_noop("Add the variable that the error names to the entry's env."),
    )
    CERTIFICATE = (
        r"(?i)CERTIFICATE_VERIFY_FAILED|self.signed cert|unable to (?:get local issuer|verify the first) cert"
        r"|x509: certificate|PKIX path",
        "[SSL: CERTIFICATE_VERIFY_FAILED] certificate verify failed",
        tr_noop("it does not trust the certificate of a service that it calls"),
        tr_noop(
            "If your network has a certificate authority of its own, name its file in the entry's env: "
            "NODE_EXTRA_CA_CERTS for Node, SSL_CERT_FILE for most others."
        ),
    )
    PROXY = (
        r"(?i)ProxyError|proxyconnect|tunnel(?:ing socket| connection failed)|Proxy Authentication Required"
        r"|Using SOCKS proxy|Unknown scheme for proxy",
        "ProxyError: Unable to connect to proxy",
        tr_noop("it cannot use its proxy"),
        tr_noop("Correct HTTPS_PROXY and ALL_PROXY in the entry's env, or set them empty there."),
    )
    QUOTA = (
        r"(?i)too many requests|rate.?limit(?:ed| exceeded| reached)|quota exceeded|exceeded .{0,20}quota"
        r"|insufficient.(?:quota|balance|credits)|余额不足",
        "HTTP 429 Too Many Requests",
        tr_noop("a service that it calls says that a limit or quota is used up"),
        tr_noop("Wait, or check your plan with that service."),
    )
    CREDENTIALS = (
        r"(?i)(?:status|code|HTTP|error)\W{1,3}401\b|\bunauthori[sz]ed\b|bad credentials|authentication failed"
        r"|(?:invalid|incorrect|expired).(?:user.|api.?|access.)?(?:key|token)\b(?! ')|invalid_(?:grant|auth)"
        r"|(?:api.?key|token) (?:is |has )?(?:invalid|expired|revoked)"
        r"|Access denied for user|(?:密钥|令牌).{0,3}(?:无效|过期)",
        "Request failed with status code 401",
        tr_noop("a service that it calls refuses its credentials"),
        tr_noop("The key or token may have expired. Put a new one in the entry."),
    )
    UNREACHABLE = (
        r"(?i)ECONNREFUSED|connection refused|actively refused|\bENOTFOUND|EAI_AGAIN|name resolution|getaddrinfo failed"
        r"|Name or service not known|ENETUNREACH|network is unreachable|ConnectTimeout|connect ETIMEDOUT|fetch failed"
        r"|All connection attempts failed",
        "connect ECONNREFUSED 127.0.0.1:5432",
        tr_noop("it cannot reach a service that it needs"),
        tr_noop("Check that the service runs, and its address. Behind a proxy, put HTTPS_PROXY in the entry's env."),
        False,
    )
    NO_PROGRAM = (
        r"spawn(?:Sync)? \S+ ENOENT|command not found|sh: \d+: \S+: not found|executable file not found"
        r"|is not recognized as an internal|不是内部或外部命令|Executable doesn't exist at",
        "spawn ffmpeg ENOENT",
        tr_noop("a program that it runs is not found"),
        tr_noop("Install that program. If you have it, add its folder to PATH in the entry's env."),
    )
    NO_MODULE = (
        r"No module named|Cannot find (?:module|package)",
        "No module named 'openpyxl'",
        tr_noop("a package that it needs is not installed"),
        tr_noop("Install that package where the server runs. For uvx, add --with and its name."),
    )
    ENCODING = (
        r"'(?!utf-?8)[\w-]+' codec can't (?:en|de)code",
        "'gbk' codec can't encode character",
        tr_noop("it uses a legacy encoding, not UTF-8"),
        tr_noop("Set PYTHONUTF8=1 in the entry's env."),
    )


def cause_of(error: str) -> CallError | None:
    return next((cause for cause in CallError if cause.pattern.search(error[:4000])), None)
