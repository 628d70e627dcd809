"""What failing programs print. Each row has a pattern, and a sample line that it must match.

A rule asks for a row by name. A row with a remedy needs no rule: it advises on a crash that nothing else explains
or, if it also has a title and an id, is a finding of its own.
"""

import re
from enum import Enum

from mcptray.common.i18n import tr_noop
from mcptray.doctor.ids import FindingId


class Signature(Enum):
    def __init__(
        self, pattern: str, sample: str, remedy: str = "", title: str = "", fault: FindingId = FindingId.CRASH
    ) -> None:
        self.pattern = re.compile(pattern)
        self.search = self.pattern.search
        self.sample, self.remedy, self.title, self.fault = sample, remedy, title, fault

    # The system and the shell
    MISSING_PROGRAM = (
        r"(?m)env: ['‘“\"]?(?P<a>[\w.+-]+)['’”\"]?: "
        r"|(?:^|: )(?P<b>[\w.+-]+)[:：] ?(?:(?:command )?not found|未找到(?:命令)?|命令未?找不?到)$"
        r"|command not found: (?P<c>[\w.+-]+)"
        r"|spawn(?:Sync)? (?P<d>[\w.+-]+) ENOENT|'\"?(?P<e>[\w.+-]+)\"?' (?:is not recognized|不是内部或外部命令)"
        r"|No such file or directory: '(?P<f>[\w+-]+)'$|exec: \"(?P<g>[\w.+-]+)\": executable file not found",
        "/usr/bin/env: 'node': No such file or directory",
    )
    SHELL_CANNOT_RUN = (
        r"\\r['’]|(?:\r|\^M)['’]?: |bad interpreter|(?i:exec format error)|cannot execute"
        r"|: (?:import|from|const|use strict|/\*\*): (?:command )?not found|Syntax error: (?:\"\(\"|word) unexpected"
        r"|syntax error near unexpected token `[('\"]",
        "./start.sh: 1: import: not found",
    )
    NO_SOURCE = (r"\bsource: not found", "sh: 1: source: not found")
    FAILED_CD = (
        r"\bcd:(?:\d+:)? (?:can't cd to|no such file|.*: No such file)",
        "sh: 1: cd: can't cd to /srv/notes",
        tr_noop("Correct the folder that the command changes to."),
        tr_noop("The folder that the server is to start in does not exist"),
        FindingId.WORKING_DIRECTORY,
    )
    FILE_TROUBLE = (
        r"(?i)EROFS|EACCES|ENOENT|read-only file system|permission denied|no such file|unable to open database"
        r"|no `?pyproject.toml|access is denied|failed to spawn",
        "Error: EROFS: read-only file system, mkdir '/logs'",
    )
    RELATIVE_NAME = (
        r"""['"`](?![/\\]|[A-Za-z]:)[^'"`]+['"`]|(?:mkdir|open) '/[^/']+'|unable to open|pyproject""",
        "PermissionError: [Errno 13] Permission denied: 'notes.db'",
    )
    NOT_PERMITTED = (r"EPERM|Operation not permitted", "Error: EPERM: operation not permitted, uv_cwd")
    COLLISION = (
        r"(?i)EADDRINUSE|address (?:is )?already in use|only one usage of each socket|(?:WinError|Errno) 10048"
        r"|port (?:\d+ )?(?:is )?(?:already |still )?(?:in use|allocated|taken|busy)|name .{1,200} is already in use"
        r"|another (?:instance|copy|process|server)|already (?:running|started|locked|held|in use)|database is locked"
        r"|(?:could ?not|couldn't|cannot|can't|failed to|unable to) (?:acquire|obtain|get|set|take) .{0,40}lock"
        r"|lock ?file.{0,200}exists|lock.{0,200} (?:is held|held by|could not be acquired)|Errno (?:11|35)\] Resource"
        r"|(?:FileExistsError|EEXIST).{0,300}\.(?:lock|pid)|is locked by|端口.{0,12}占用|地址已在使用|已在运行"
        r"|实例.{0,4}运行",
        "Error: listen EADDRINUSE: address already in use :::3000",
    )

    # Launchers
    NO_SUCH_PACKAGE = (
        r"(?i)\bE404\b|404 not found|404 +'.*is not in|is not in (?:this|the npm) registry|ERR_PNPM_FETCH_404| - 404$"
        r"|not found in the\s+(?:package registry|provided package|cache)|no matching (?:distribution|version) found"
        r"|pull access denied|manifest unknown|repository does not exist",
        "npm error code E404",
    )
    OTHER_PROGRAM = (r"Use `uvx --from \S+ ([\w.-]+)` instead", "Use `uvx --from notes notes-mcp` instead.")
    BROKEN_IMPORT = (
        r"Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_REQUIRE_ESM"
        r"|does not provide an export|ImportError|ModuleNotFoundError|AttributeError: module"
        r"|unexpected keyword argument",
        "Error: Cannot find module 'zod/v3'",
    )
    DAMAGED_PACKAGE = (r"Cannot find|NOT_FOUND|ENOTEMPTY|ENOENT|EJSONPARSE|Unexpected end", "npm error code ENOTEMPTY")

    # Node
    NEEDS_NEWER_NODE = (
        r"ReferenceError: (?:\w*Stream|File|Blob|fetch|performance|structuredClone|AbortController|Headers|Request"
        r"|Response|FormData|WebSocket|crypto|navigator) is not defined"
        r"|SyntaxError: Unexpected (?:token '?(?:\?|\.|\|\|=|&&=|with)|identifier 'assert')|Cannot find module 'node:"
        r"|ERR_UNKNOWN_BUILTIN_MODULE|EBADENGINE|[Uu]nsupported engine|known not to run on Node"
        r"|(?i:(?:requires?|needs?) (?:at least )?node(?:\.?js)?\W+(?:version\W+)?v?\d)"
        r"|(?i:node(?:\.?js)?\W+(?:version\W+)?v?\d[\d.]*\+? (?:or \w+ )?is (?:required|not supported|too old))"
        r"|TypeError: .*\.(?:at|hasOwn|replaceAll|toSorted|findLast|withResolvers|timeout) is not a function",
        "ReferenceError: fetch is not defined",
    )
    NATIVE_MODULE = (
        r"NODE_MODULE_VERSION \d+|Could not locate the bindings file|gyp ERR!|No native build was found"
        r"|ERR_DLOPEN_FAILED|Module did not self-register|compiled against a different Node|Error: .*\.node: ",
        "NODE_MODULE_VERSION 115. This version of Node.js requires",
    )

    # Python
    MISSING_MODULE = (r"No module named '?(\w+)'?\)?$", "ModuleNotFoundError: No module named 'httpx'")
    WRITTEN_FOR_SDK_1 = (
        r"Error: .*mcp\.server\.fastmcp|cannot import name '(?:FastMCP|McpError)' from 'mcp"
        r"|'Server' object has no attribute '(?:list_\w+|call_tool|read_resource|get_prompt)'",
        "ModuleNotFoundError: No module named 'mcp.server.fastmcp'",
    )
    WRITTEN_FOR_SDK_2 = (
        r"cannot import name '(?:MCPServer|MCPError)' from 'mcp|named 'mcp\.server\.mcpserver'",
        "ImportError: cannot import name 'MCPServer' from 'mcp.server'",
    )
    SHADOWED_SDK = (
        r"'mcp' is not a package|partially initialized module 'mcp'|from 'mcp' \(|named 'mcp\.\w+'",
        "No module named 'mcp.server'; 'mcp' is not a package",
    )
    ASKS_FOR_PIP = (r"\bpip3? install", "Please run: pip install httpx")
    NEEDS_NEWER_PYTHON = (
        r"(?i)(?:requires|requirement:?|satisfy|depends on) `?(?:Python ?)?(>=? ?3\.\d+)",
        "notes requires Python >=3.12",
    )
    NEWER_PYTHON_SYNTAX = (
        r"SyntaxError: invalid syntax|unsupported operand type\(s\) for \||cannot import name .* from 'typing'",
        "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'",
    )
    UNICODE_ERROR = (
        r"Unicode(?:En|De)codeError: '(?!utf-?8)[\w-]+' codec",
        "UnicodeEncodeError: 'gbk' codec can't encode character",
    )

    # Any server
    NOT_LOADED = (
        r"(?:Import|ModuleNotFound|Syntax|Indentation|Reference)Error(?!.*JSON)|No module named|can't open file"
        r"|Cannot find (?:module|package)|^npm (?:error|ERR!)",
        "python3: can't open file '/srv/notes.py'",
    )
    BUG = (r"^(?:Name|ZeroDivision|UnboundLocal|Recursion)Error", "NameError: name 'tools' is not defined")
    REJECTED_CREDENTIALS = (
        r"(?i)\b40[13]\b|unauthori[sz]ed|forbidden|authenticat|(?<!unexpected )token|api.?key|credential|password|密钥",
        "Error: 401 Unauthorized",
    )
    LACKS_VARIABLE = (
        r"(?i)not (?:set|defined|configured|provided|found|specified|present)|unset|missing|required?|undefined|empty"
        r"|must|please|\b(?:set|export|define|provide|specify|configure|without|usage:) .{0,30}\w_|\bno \w+_|needs?\b"
        r"|unbound variable|resolve placeholder|KeyError|NotPresent|\bexpect|environment variable"
        r"|未设置|未配置|未找到|缺少|请设置|必须|不能为空|环境变量",
        "Error: NOTES_API_KEY is not set",
    )
    ASKS_TO_SIGN_IN = (r"(?i)authoriz|sign.?in|log.?in|oauth|登录", "Please authorize this client in your browser")

    # Advice for a crash. The first that matches is given
    NO_NODE_PACKAGE = (
        r"Cannot find (?:module|package) '[@\w]",
        "Error: Cannot find module 'express'",
        tr_noop("A package that it needs is absent. Run `npm install` for it."),
    )
    RELATIVE_IMPORT = (
        r"attempted relative import",
        "ImportError: attempted relative import with no known parent package",
        tr_noop("The file is part of a package. Start it with python -m, and set PYTHONPATH."),
    )
    DOCKER_IS_OFF = (
        r"(?i)docker daemon|docker(?:DesktopLinux|_)Engine|docker API",
        "Cannot connect to the Docker daemon",
        tr_noop("Start Docker, and then the client."),
    )
    SERVICE_IS_DOWN = (
        r"(?i)ECONNREFUSED|connection refused|ENOTFOUND|EAI_AGAIN|name resolution",
        "Error: connect ECONNREFUSED 127.0.0.1:5432",
        tr_noop("It cannot reach a service that it needs. Check that the service runs, and its address."),
    )
    REFUSES_ARGUMENTS = (
        r"(?i)unrecognized argument|(?:unknown|unexpected) (?:option|argument|flag)|no such option"
        r"|arguments are required|^usage:",
        "error: unrecognized arguments: --verbose",
        tr_noop("It does not accept the entry's args. Compare them with the server's documentation."),
    )
