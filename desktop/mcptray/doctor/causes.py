"""What an error means, whoever printed it. Only the error that ended a program is read, and its root comes first."""

import re
from enum import Enum

from mcptray.common.i18n import tr_noop
from mcptray.common.regexes import regex
from mcptray.doctor.failure import failure_in
from mcptray.doctor.ids import FindingId

# `HTTP 403`, `status code: 403`, `(403 Forbidden)`, `E403`; but not a port, a line or a count.
_STATUS = r"(?:(?:HTTP(?:/[\d.]+)?(?: ?error)?|status(?:.?code)?|code|responded with|returned)\W{{0,3}}|\bE)(?:{0})\b"


class Cause(Enum):
    """Of several that fit one line, the first counts."""

    def __init__(self, pattern: str, sample: str, fault: FindingId, title: str, remedy: str) -> None:
        self._pattern = regex(pattern, re.IGNORECASE)
        self.sample, self.fault, self.title, self.remedy = sample, fault, title, remedy

    def search(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text)

    OLD_SYSTEM_LIBRARY = (
        r"(?:GLIBC|GLIBCXX|CXXABI)_[\d.]+' not found|built for macOS [\d.]+ which is newer|Symbol not found: _"
        r"|Error relocating .*symbol not found",
        "./notes: /lib/x86_64-linux-gnu/libc.so.6: version `GLIBC_2.39' not found (required by ./notes)",
        FindingId.INCOMPATIBLE_BINARY,
        tr_noop("The system cannot load the server, which was built for other system libraries"),
        tr_noop("Use a build made for this system, build it here, run it in a container, or update the system."),
    )
    OTHER_PLATFORM = (
        r"incompatible architecture|bad CPU type|wrong ELF class|invalid ELF header|exec format error|EBADPLATFORM"
        r"|not a valid Win32 application|不是有效的 ?Win32|no matching manifest for|illegal instruction"
        r"|unsupported (?:platform|architecture|operating system)|for another platform|wheel for the current platform"
        r"|only (?:supported|available|works|runs) on (?:macOS|darwin|Windows|Linux)|matching platform tag"
        r"|No module named '(?:fcntl|termios|pwd|winreg|msvcrt)'",
        "mach-o file, but is an incompatible architecture (have 'x86_64', need 'arm64')",
        FindingId.INCOMPATIBLE_BINARY,
        tr_noop("The server was built for another system or processor"),
        tr_noop("Use a build for this computer. If it was installed on another one, install it again here."),
    )
    NO_SYSTEM_LIBRARY = (
        r"cannot open shared object|Library not loaded|DLL load failed|Error loading shared library|找不到指定的模块"
        r"|Couldn't find a valid ICU|UnsatisfiedLinkError|DllNotFoundException|cannot load library|failed to find libm",
        "notes: error while loading shared libraries: libssl.so.1.1: cannot open shared object file",
        FindingId.MISSING_DEPENDENCY,
        tr_noop("A system library that the server needs cannot be loaded"),
        tr_noop("Install that library. On Windows it is often the Microsoft Visual C++ Redistributable."),
    )
    NO_BROWSER = (
        r"Executable doesn't exist at|Could not find (?:Chrome|Chromium|browser)|distribution '\w+' is not found",
        "browserType.launch: Executable doesn't exist at /ms-playwright/chromium-1179/chrome",
        FindingId.MISSING_DEPENDENCY,
        tr_noop("The browser that the server drives is not installed"),
        tr_noop("Install it, with the command that the message gives if it gives one."),
    )
    NO_DISPLAY = (
        r"(?:can't|cannot|not|unable to) (?:open|connect to) (?:X )?display|Missing X server|no \$DISPLAY",
        'Xlib.error.DisplayConnectionError: Can\'t connect to display ":0"',
        FindingId.MISSING_DEPENDENCY,
        tr_noop("The server needs a desktop, and cannot reach one"),
        tr_noop("Set DISPLAY and XAUTHORITY in the entry's env, or use the server's headless option."),
    )
    DOCKER_IS_OFF = (
        r"Cannot connect to (?:the Docker daemon|Podman)|docker daemon is not running|pipe\W+docker\w*engine"
        r"|failed to connect to the docker API|Docker Desktop is (?:manually paused|unable to start)",
        "docker: Cannot connect to the Docker daemon at unix:///var/run/docker.sock.",
        FindingId.LAUNCHER_ERROR,
        tr_noop("Docker is not running"),
        tr_noop("Start Docker, and then the client."),
    )
    DOCKER_REFUSES = (
        r"permission denied while trying to connect to the docker",
        "docker: permission denied while trying to connect to the Docker daemon socket",
        FindingId.LAUNCHER_ERROR,
        tr_noop("Your account may not use Docker"),
        tr_noop("Add it to the group docker and sign in again, or use rootless Docker."),
    )
    CERTIFICATE = (
        r"CERTIFICATE_VERIFY_FAILED|self.signed.cert|unable.to.(?:get.(?:local.)?issuer|verify.(?:the first|leaf))"
        r"|invalid peer certificate|x509: |PKIX path|CERT_HAS_EXPIRED|certificate (?:has expired|verify failed)"
        r"|CERT_ALTNAME_INVALID|remote certificate is invalid|certificate chain was issued by",
        "invalid peer certificate: UnknownIssuer",
        FindingId.SERVER_NETWORK,
        tr_noop("The server does not trust a certificate"),
        tr_noop(
            "If a company's proxy or your own authority signed it, name that authority's file in the entry's env: "
            "NODE_EXTRA_CA_CERTS for Node, and SSL_CERT_FILE for most others."
        ),
    )
    PROXY = (
        r"ProxyError|proxyconnect|tunneling socket|tunnel error|Proxy Authentication Required|connect to proxy"
        rf"|scheme for proxy|{_STATUS.format(407)}",
        "proxyconnect tcp: dial tcp 127.0.0.1:7890: connect: connection refused",
        FindingId.SERVER_NETWORK,
        tr_noop("The server cannot get through the proxy"),
        tr_noop("Check that the proxy runs, and its address and password in HTTPS_PROXY or the launcher's settings."),
    )
    UNKNOWN_HOST = (
        r"(?-i:ENOTFOUND)|EAI_AGAIN|name resolution|Name or service not known|nodename nor servname|getaddrinfo failed"
        r"|no such host|dns error|lookup address|UnknownHostException|resolve host|translate host name|不知道这样的主机"
        r"|未知的名称或服务|域名解析",
        "Error: getaddrinfo ENOTFOUND db.example",
        FindingId.SERVER_NETWORK,
        tr_noop("The server cannot look up a host's name"),
        tr_noop("Check the name, your network and any VPN. Behind a proxy, set HTTPS_PROXY in the entry's env."),
    )
    REFUSED = (
        r"ECONNREFUSED|connection ?refused|actively refused|refused the network|Connect call failed|积极拒绝|拒绝连接"
        r"|连接被拒绝",
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        FindingId.SERVER_NETWORK,
        tr_noop("Nothing listens at an address that the server needs"),
        tr_noop("Start that service or app first, or correct its host and port."),
    )
    CREDENTIALS = (
        rf"{_STATUS.format(401)}|\bunauthori[sz]ed\b|authentication.?(?:failed|error)|access denied for user"
        r"|(?:invalid|incorrect|bad|expired|wrong)[ _-](?:\w+[ _-])?(?:api.?key|credentials|password|auth\b|grant)"
        r"|invalid (?!json|xml|yaml)[a-z]+ token|Login failed for user|WRONGPASS|NOAUTH|ExpiredToken"
        r"|(?:token|api.?key|credentials|session) (?:is |has |are |have )?(?:been )?(?:expired|invalid|revoked"
        r"|not valid)"
        r"|(?:认证|鉴权|验证)失败|密码错误|(?:密钥|令牌).{0,3}(?:无效|过期)",
        'FATAL: password authentication failed for user "notes"',
        FindingId.CREDENTIALS,
        tr_noop("The server's credentials are refused"),
        tr_noop("Check the key or password, and that it is for this address and has not expired."),
    )
    NOT_SIGNED_IN = (
        r"not (?:logged|signed) in|not authenticated|(?:please|must|need to) (?:log ?in|sign in|authenticate)|请先登录"
        r"|(?:run|use) .{0,40}\b(?:auth|login)\b|(?:locate|load|find) (?:the |your |any )?(?:default )?credentials"
        r"|default credentials were not found",
        "Error: not logged in. Run `notes login` first.",
        FindingId.CREDENTIALS,
        tr_noop("The server needs you to sign in first"),
        tr_noop("Sign in once from a terminal, as the message or the server's documentation says."),
    )
    HTTP_STATUS = (
        _STATUS.format(r"40[034]|429|5\d\d")
        + r"|\b(?:403 Forbidden|404 Not Found|429 Too Many|50\d (?:Bad|Serv|Gate))",
        "HTTP status client error (403 Forbidden) for url (https://mirror.example/notes)",
        FindingId.SERVER_NETWORK,
        tr_noop("A service that the server calls answers with an error"),
        tr_noop("Check that service's address and state, and what your account may do there."),
    )
    UNREACHABLE = (
        r"ETIMEDOUT|ECONNRESET|E(?:NET|HOST)UNREACH|fetch failed|network is unreachable|no route to host|i/o timeout"
        r"|connect(?:ion)?[ _]?(?:timed? ?out|error|reset|failed)|(?:operation|request|read) timed out|socket hang up"
        r"|connection attempts failed|error sending request|Max retries exceeded|handshake timeout|network timeout"
        r"|(?:can't|cannot|could not|couldn't|failed to|unable to) connect to|连接超时|无法连接|连接失败|连接尝试失败",
        "TypeError: fetch failed",
        FindingId.SERVER_NETWORK,
        tr_noop("The server cannot reach a service over the network"),
        tr_noop("Check the service's address and your connection. Behind a proxy, set HTTPS_PROXY in the entry's env."),
    )
    DISK_FULL = (
        r"No space left|not enough space on the disk|disk quota exceeded|磁盘空间不足|设备上没有空间",
        "OSError: [Errno 28] No space left on device",
        FindingId.FILE_ACCESS,
        tr_noop("The disk is full"),
        tr_noop("Free some space, and try again."),
    )
    EXHAUSTED = (
        r"out of memory|MemoryError|Cannot allocate memory|EMFILE|too many open files|file watchers reached|内存不足",
        "FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
        FindingId.CRASH,
        tr_noop("The server runs out of memory or open files"),
        tr_noop("Give it less to load, such as a smaller folder, or raise the limit."),
    )
    NO_ACCESS = (
        r"(?<!listen )EACCES(?!: permission denied [\d:])|EROFS|EPERM|read-only file system|readonly database"
        r"|(?<!listen EACCES: )permission denied(?! \(| for | to )|access is denied|Access to the path .* is denied"
        r"|AccessDeniedException: [/A-Z]:?\S+$|拒绝访问|权限不够|只读文件系统",
        "Error: EACCES: permission denied, mkdir '/var/lib/notes'",
        FindingId.FILE_ACCESS,
        tr_noop("The server may not use a file or folder"),
        tr_noop("Give your account access to it, or point the server at a place of your own."),
    )
    NO_FILE = (
        r"ENOENT|no such file|(?:File|Directory)NotFound|NoSuchFileException|cannot find the (?:file|path)"
        r"|(?:file|directory|folder|path)\b.{0,200}(?:not found|does not exist|doesn't exist)|系统找不到指定的"
        r"|Cannot find module '(?:/|[A-Z]:)|没有那个文件或目录|(?:文件|目录|路径).{0,200}不存在",
        "FileNotFoundError: [Errno 2] No such file or directory: '/etc/notes.toml'",
        FindingId.MISSING_PATH,
        tr_noop("A file or folder that the server needs does not exist"),
        tr_noop("Create it as the server's documentation says, or tell the server where it is."),
    )


def cause_in(text: str) -> tuple[Cause, str] | None:
    """The cause of the error in a program's output, with the line that shows it."""
    failure = failure_in(text)
    # The root alone may not tell that it was a proxy or Docker that refused the connection.
    for cause in (Cause.DOCKER_IS_OFF, Cause.DOCKER_REFUSES, Cause.PROXY):
        if line := next(filter(cause.search, failure.lines), ""):
            return cause, line
    # The other lines may be advice, which lists every cause that there could be.
    lines = [failure.line, failure.headline, *reversed(failure.errors)]
    return next(((cause, line) for line in lines for cause in Cause if cause.search(line)), None)
