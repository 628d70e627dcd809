"""What failing programs print. Each row has a pattern, and a sample line that it must match.

A rule asks for a row by name. What an error means whoever printed it is in `causes`.
"""

import re
from enum import Enum

from mcptray.common.regexes import regex


class Signature(Enum):
    def __init__(self, pattern: str, sample: str) -> None:
        self.pattern, self.sample = regex(pattern), sample

    def search(self, text: str) -> re.Match[str] | None:
        return self.pattern.search(text)

    # The system and the shell
    MISSING_PROGRAM = (
        r"(?m)env: ['‘“\"]?(?P<a>[\w.+-]+)['’”\"]?: "
        r"|(?:^|: )(?P<b>[\w.+-]+)[:：] ?(?:(?:command )?not found|未找到(?:命令)?|命令未?找不?到)$"
        r"|command not found: (?P<c>[\w.+-]+)"
        r"|spawn(?:Sync)? (?P<d>[\w.+-]+) ENOENT|'\"?(?P<e>[\w.+-]+)\"?' (?:is not recognized|不是内部或外部命令)"
        r"|No such file or directory: '(?P<f>[\w+-]+)'$|exec: \"(?P<g>[\w.+-]+)\": executable file not found"
        r"|Bad (?P<h>git) executable|(?P<i>[\w+-]+) executable not found",
        "/usr/bin/env: 'node': No such file or directory",
    )
    SHELL_CANNOT_RUN = (
        r"(?:env: |\$').*\\r['’]|(?:\r|\^M)['’]?: |bad interpreter|: cannot execute(?::| binary|$)"
        r"|: (?:import|from|const|use strict|/\*\*): (?:command )?not found|Syntax error: (?:\"\(\"|word) unexpected"
        r"|syntax error near unexpected token `[('\"]",
        "./start.sh: 1: import: not found",
    )
    NO_SOURCE = (r"\bsource: not found", "sh: 1: source: not found")
    FAILED_CD = (
        r"\bcd:(?:\d+:)? (?:can't cd to|no such file|.*: No such file)",
        "sh: 1: cd: can't cd to /srv/notes",
    )
    FILE_TROUBLE = (
        r"(?i)EROFS|EACCES|ENOENT|read-only file system|permission denied|no such file|unable to open database"
        r"|no `?pyproject.toml|access is denied|failed to spawn",
        "Error: EROFS: read-only file system, mkdir '/logs'",
    )
    RELATIVE_NAME = (
        r"""(?<!\S)['"`](?![/\\ ,]|[A-Za-z]:)[^'"`]+['"`]|mkdir '/[^/']+'|unable to open|pyproject""",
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
        r"|WinError 3[23]\]"
        r"|实例.{0,4}运行|conflicts with an existing registration|现有注册冲突|每个套接字地址",
        "Error: listen EADDRINUSE: address already in use :::3000",
    )

    # Launchers
    NO_SUCH_PACKAGE = (
        r"(?i)\bE404\b|404 not found(?!\))|npm package '.*' does not exist|is not found in NuGet|404 +'.*is not in"
        r"|is not in (?:this|the npm) registry|ERR_PNPM_FETCH_404| - 404$"
        r"|not found in the\s+(?:package registry|provided package|cache)|no matching distribution found"
        r"|pull access denied|manifest unknown|manifest for .* not found|repository does not exist",
        "npm error code E404",
    )
    # Each launcher's own voice. A server that it has started does not speak in it
    OF_NPM = (r"^npm (?:error|ERR!) |^ERR_PNPM_|^ERROR: npm v\S+ is known not", "npm error code ETARGET")
    OF_UV = (
        r"^[×x] (?:No solution|Failed to)|^error: No solution found|^Usage: uvx? |is not provided by package"
        r"|does not provide any executables"
        r"|^error: (?:Failed to (?:download|fetch|spawn|build|prepare|install|initialize cache|parse: |inspect|query"
        r"|create virtual|read from the distribution)|Request failed after|No (?:interpreter|`project`|`pyproject)"
        r"|Distribution `|Not a valid package|Git operation|No environment file|failed to \w+ (?:directory|file) `)",
        "error: Failed to fetch: `https://mirror.example/simple/notes/`",
    )
    OF_DOCKER = (
        r"^(?:docker|podman): |Error response from daemon|^error during connect|^Usage: +docker "
        r"|connect to (?:the [Dd]ocker|Podman)",
        "docker: invalid reference format.",
    )
    OF_BUN = (
        r"^error: (?:GET https?:|\w+ downloading (?:package|tarball)|could not determine executable|No version matching"
        r"|Script not found|unrecognised dependency)",
        "error: ConnectionRefused downloading package manifest notes",
    )
    OF_DENO = (
        r"^error: (?:Failed (?:loading|caching)|Import '|npm package '|JSR package|Error getting response"
        r"|Module not found)",
        "error: Import 'https://deno.example/notes.ts' failed.",
    )
    OF_JAVA = (
        r"^(?:Error|错误): (?:Unable to access jarfile|Invalid or corrupt jarfile|Could not (?:find or load main"
        r"|create the J)"
        r"|找不到或无法加载主类)|^no main manifest attribute|中没有主清单属性",
        "no main manifest attribute, in notes.jar",
    )
    OF_DOTNET = (
        r"\berror (?:MSB|NU|NETSDK|CS)\d+|^Couldn't find a project to run|^The build failed|is not found in NuGet",
        "MSBUILD : error MSB1009: Project file does not exist.",
    )
    OF_PIPX = (r"^Fatal error from pip|executable script not found in package", "Fatal error from pip prevented it.")
    OF_GO = (r"^go: (?!downloading)", "go: go.mod file not found in current directory or any parent directory")
    FAILED_FETCH = (
        r"(?i)failed to (?:fetch|download|clone)|error: .* downloading|FETCH_ERROR|\b40[13] (?:Unauth|Forbid)",
        "error: Failed to download `notes==1.0`",
    )
    INVALID_NAME = (
        r"EINVALID(?:PACKAGE|TAG)NAME|Not a valid package or extra name"
        r"|^error: Failed to parse: (?!.*\.(?:toml|lock))|invalid reference format",
        "npm error code EINVALIDTAGNAME",
    )
    NO_PROGRAM_IN_PACKAGE = (
        r"could not determine executable|Failed to spawn|not provided by package|does not provide any executables"
        r"|Missing script|Script not found|executable file not found|executable script not found|no main manifest"
        r"|find or load main class",
        "error: Failed to spawn: `notes`",
    )
    FAILED_BUILD = (r"Failed to build|gyp ERR!|^npm (?:error|ERR!) command failed", "× Failed to build `lxml==4.9.0`")
    NO_FITTING_VERSION = (
        r"ETARGET|ERESOLVE|ENOVERSIONS|No version matching|No solution found",
        "npm error code ETARGET",
    )
    OTHER_PROGRAM = (r"Use `uvx --from \S+ ([\w.-]+)` instead", "Use `uvx --from notes notes-mcp` instead.")
    BROKEN_IMPORT = (
        r"Cannot find (?:module|package)|ERR_MODULE_NOT_FOUND|ERR_PACKAGE_PATH_NOT_EXPORTED|ERR_REQUIRE_ESM"
        r"|does not provide an export|cannot import name|ModuleNotFoundError|AttributeError: module"
        r"|unexpected keyword argument",
        "Error: Cannot find module 'zod/v3'",
    )
    DAMAGED_PACKAGE = (
        r"Cannot find|NOT_FOUND|ENOTEMPTY|ENOENT|EJSONPARSE|Unexpected end|Invalid package config|SyntaxError"
        r"|ModuleNotFoundError|cannot import name|Failed to (?:read|install)",
        "npm error code ENOTEMPTY",
    )

    # Node
    NEEDS_NEWER_NODE = (
        r"ReferenceError: (?:\w*Stream|File|Blob|fetch|performance|structuredClone|AbortController|Headers|Request"
        r"|Response|FormData|WebSocket|crypto|navigator) is not defined"
        r"|SyntaxError: Unexpected token '?(?:\?|\.|\|\|=|&&=|with)|Cannot find module 'node:"
        r"|ERR_UNKNOWN_BUILTIN_MODULE|EBADENGINE|[Uu]nsupported engine|known not to run on Node"
        r"|(?i:(?:requires?|needs?) (?:at least )?node(?:\.?js)?\W+(?:version\W+)?v?\d)"
        r"|(?i:node(?:\.?js)?\W+(?:version\W+)?v?\d[\d.]*\+? (?:or \w+ )?is (?:required|not supported|too old))"
        r"|TypeError: .*\.(?:at|hasOwn|replaceAll|toSorted|findLast|withResolvers|timeout) is not a function",
        "ReferenceError: fetch is not defined",
    )
    NATIVE_MODULE = (
        r"NODE_MODULE_VERSION \d+|Could not locate the bindings file|No native build was found"
        r"|Cannot find native binding|Module did not self-register|compiled against a different Node|Error: .*\.node: ",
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
        r"(?i)(?:(?:requires|satisfy|depends on) `?Python ?|Python requirement:? `?)(>=? ?3\.\d+)",
        "notes requires Python >=3.12",
    )
    NEWER_PYTHON_SYNTAX = (
        r"SyntaxError: invalid syntax|unsupported operand type\(s\) for \||cannot import name .* from 'typing'",
        "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'",
    )
    # None usually comes from a setting that is absent.
    UNFIT_INTERFACE = (
        r"^(?:Type|Attribute)Error: (?!.*None)",
        "AttributeError: 'Server' object has no attribute 'tools'",
    )
    LACKS_SOCKS = (
        r"Using SOCKS proxy, but the 'socksio'|Missing dependencies for SOCKS support",
        "InvalidSchema: Missing dependencies for SOCKS support.",
    )
    UNICODE_ERROR = (
        r"Unicode(?:En|De)codeError: '(?!utf-?8)[\w-]+' codec",
        "UnicodeEncodeError: 'gbk' codec can't encode character",
    )

    # Other runtimes
    NEEDS_NEWER_JAVA = (
        r"more recent version of the Java Runtime \(class file version (\d+)|Unsupported major.minor version (\d+)",
        "Notes has been compiled by a more recent version of the Java Runtime (class file version 65.0)",
    )
    NO_JAVA_CLASS = (
        r"(?:NoClassDefFoundError|ClassNotFoundException): ([\w$]+[./][\w./$]+)$",
        "Caused by: java.lang.ClassNotFoundException: org.slf4j.Logger",
    )
    NEEDS_OTHER_RUNTIME = (
        r"Framework: '(?P<framework>[\w.]+)', version '(?P<version>[\d.]+)|You must install (?P<absent>\.NET) to run"
        r"|does not support targeting (?P<sdk>\.NET [\d.]+\d)"
        r"|requires (?P<other>(?:go >=|rustc|Ruby version >=) [\d.]+)",
        "Framework: 'Microsoft.NETCore.App', version '9.0.0' (x64)",
    )
    NEEDS_PERMISSION = (
        r"(?:run again with the|has been restricted\. Use) (--allow-[\w-]+)",
        'NotCapable: Requires env access to "HOME", run again with the --allow-env flag',
    )

    # Any server
    NOT_LOADED = (
        r"(?:Import|ModuleNotFound|Syntax|Indentation|Reference)Error(?!.*JSON)|No module named|can't open file"
        r"|Cannot find (?:module|package)|^npm (?:error|ERR!)",
        "python3: can't open file '/srv/notes.py'",
    )
    CODE_ERROR = (
        r"TypeError|AttributeError|is undefined|of undefined|of null|is not a function|has no attribute",
        "Cannot read properties of undefined (reading 'typeName')",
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
    ASKS_TO_SIGN_IN = (
        r"(?i)(?:please|wait|visit|open|must|requir|to )\b.{0,60}(?:authori[sz]|authenticate|sign.?in|log.?in\b)"
        r"|waiting for .{0,30}(?:auth|sign|log.?in)|enter (?:the )?code|请.{0,12}(?:登录|授权)|扫码",
        "Please authorize this client in your browser",
    )
    PROMPT = (
        r"(?i)[\[(]y(?:es)?(?:/no?)?[\])]\W*$|^\W*(?:please )?enter .{1,80}[:：>]$|password.{0,40}:$"
        r"|press (?:enter|any key)"
        r"|^(?:do|would|are) you .*\?|^\? \w|请输入",
        "Ok to proceed? (y)",
    )
    NO_NODE_PACKAGE = (
        r"Cannot find (?:module|package) '(?![A-Za-z]:|node:)((?:@[\w.-]+/)?\w[\w.-]*)",
        "Error: Cannot find module 'express'",
    )
    RELATIVE_IMPORT = (
        r"attempted relative import",
        "ImportError: attempted relative import with no known parent package",
    )
    REFUSES_ARGUMENTS = (
        r"(?i)(?:unrecogni[sz]ed|unknown|unexpected(?: extra)?|no such|bad|illegal|invalid(?= (?:option|choice|subc)))"
        r" (?:shorthand )?(?:option|argument|flag|(?:sub)?command|choice)s?\b|flag provided but not defined"
        r"|too many arguments|未知的?(?:选项|参数|命令)|无法识别的(?:选项|参数)",
        "error: unrecognized arguments: --verbose",
    )
    LACKS_ARGUMENT = (
        r"(?i)arguments are required|required (?:argument|option|flag)|missing (?:argument|option|(?:sub)?command)"
        r"|requires a subcommand|(?:need|specify|provide) (?:at least one|a) (?:sub)?command|Not enough non-option"
        r"|expected one argument|argument missing|(?:provide|specify|pass) .{0,60}command.line argument"
        r"|^\W*(?:error\W+)?--[\w-]+ (?:\w+ )?is required|缺少.{0,4}参数",
        "error: the following arguments are required: --root",
    )
    INVALID_VALUE = (
        r"(?i)invalid|not (?:a )?valid|unsupported|unknown|must be|should be|is not a\b"
        r"|(?:not|n't|unable to|failed to) parse"
        r"|malformed|无效|不合法|不支持",
        "ValueError: invalid literal for int() with base 10: 'eighty'",
    )
