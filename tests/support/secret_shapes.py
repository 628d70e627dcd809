"""Entries with made-up secrets in everyday places, and entries with nothing to hide."""
# ruff: noqa: E501

KEY = "q7Zw2Kx9Vb4Lm8Rt3Np6Yd1Hs5Gc0Jf"
HEX = "9f3b7c1e5a8d2046b1c9e7f35a0d8c24"
UUID = "6f1c2a9e-3b7d-4e58-a0c4-91d2e8b7f365"


def _args(*args):
    return {"command": "server", "args": list(args)}


def _env(**env):
    return {"command": "server", "env": env}


def _header(name, value):
    return {"url": "http://127.0.0.1:9/mcp", "headers": {name: value}}


# Each is a credential's exact value, and a function from it to the entry.
CREDENTIALS = [
    *((password, lambda it: _args(f"postgresql://me:{it}@127.0.0.1/db")) for password in (
        "ab/Wombat1", "123#Wombat", "123/Wombat", "Wom&bat?x=1", "W@mbat:7", "Wom bat 7", "Wom%40bat", "Wom\"b'at\\7",
        "口令Wombat", "p@ss/Wombat", "pa$$Wombat",
    )),
    ("Wombat7", lambda it: _args(f"postgresql://me@corp:{it}@db.example.test:5432/db?application_name=a@b")),
    ("Wombat7", lambda it: _args(f"--db-url=mongodb+srv://me:{it}@a.example.test,b.example.test/db")),
    ("Wombat7", lambda it: _args(f"redis://:{it}@cache:6379/0")),
    ("Wom&bat7", lambda it: _args(f"jdbc:mysql://db:3306/shop?user=me&password={it}&ssl=true")),
    ("Wombat7", lambda it: _args(f"jdbc:sqlserver://db:1433;user=me;password={it};encrypt=true")),
    ("Wombat7", lambda it: _args(f"jdbc:oracle:thin:scott/{it}@db:1521/orcl")),
    ("Wom bat,7", lambda it: _args("--connection", f"Server=db;User Id=sa;Password={it};Encrypt=true")),
    ("Wombat7", lambda it: _args(f"Driver={{ODBC Driver 18}};Server=db;Uid=me;Pwd={it};")),
    ("Wombat7", lambda it: _args(f"host=db user=me password={it} dbname=shop")),
    ("Wom/bat7", lambda it: _args("--dsn-string", f"me:{it}@tcp(127.0.0.1:3306)/db")),
    ("P@ss&Wombat", lambda it: _args(f"--password={it}")),
    ("-Wombat7", lambda it: _args("--password", it)),
    ("zq", lambda it: _args("--db-pw", it)),
    ("wombat", lambda it: _args("-u", "root", "-p", it)),
    ("918273", lambda it: _args("-p", it)),
    ("Wombat7", lambda it: _args("-p", it)),
    ("wombat", lambda it: _args("-uroot", f"-p{it}")),
    ("Wombat7", lambda it: {"command": "npx", "args": ["-y", "db-mcp", "-p", it]}),
    ("Wombat7", lambda it: _args("--user", f"me:{it}")),
    ("Wom bat7", lambda it: _args(f"-Dspring.datasource.password={it}")),
    ("ab;Wombat5", lambda it: _args("run", "-i", "-e", f"DB_PASSWORD={it}", "image")),
    ("Wombat7", lambda it: _args("run", f"--env=DB_URL=mysql://me:{it}@db/x", "image")),
    ("wombat", lambda it: _args("--header", f"Authorization: Bearer {it}")),
    ("wombat", lambda it: _args("--header", f"X-Api-Key:{it}")),
    ("wombat", lambda it: _args("--headers", "Authorization", f"Bearer {it}")),
    ("Wombat7", lambda it: _args("--config", f'{{"region":"eu","dbPw":"{it}"}}')),
    ("Wom bat7", lambda it: _args("-c", f"cd /srv && DB_PW='{it}' exec server")),
    ("Wombat7", lambda it: _args("-c", f"server -u root -p {it} --port 1")),
    ("Wombat7", lambda it: {"command": f"server --token {it}"}),
    (f"napi_{KEY.lower()}", lambda it: _args("start", it)),
    (HEX, lambda it: _args(it)),
    (f"/{KEY}+x/Q=", lambda it: _args("--with", it)),
    (KEY, lambda it: _args("-y", "mcp-remote", f"https://mcp.example.test/{it}/sse")),
    (KEY, lambda it: _args("--from", f"git+https://{it}@git.example.test/a/b.git@v1", "b")),
    ("Wombat7", lambda it: _args("--from", f"git+https://me:{it}@git.example.test/a/b.git@v1", "b")),
    *(("wombat", lambda it, name=name: _env(**{name: it})) for name in (
        "DB_PW", "DB_PASS", "MYSQL_PWD", "PGPASSWORD", "API_KEYS", "apiKey", "BAIDU_AK", "APP_SECRET", "SESSION_COOKIE",
        "GH_PAT", "AUTH", "API_KEY_2", "SMTP_PASSWD", "JWT", "数据库密码", "DB_PW_PROD", "MYSQLPASS",
    )),
    ("9182", lambda it: _env(PIN=it)),
    ("Wombat7", lambda it: _env(DATABASE_URL=f"me:{it}@tcp(127.0.0.1:3306)/db")),
    ("Wombat7", lambda it: _env(HTTPS_PROXY=f"http://me:{it}@proxy:8080")),
    ("d29tYmF0Ojc=", lambda it: _env(AUTH_HEADER=f"Basic {it}")),
    ("Wombat7", lambda it: _env(OPENAPI_HEADERS=f'{{"Authorization": "Bearer {it}", "Version": "2022-06-28"}}')),
    ("Wombat7", lambda it: _env(API_TOKEN=f"${{API_TOKEN:-{it}}}")),
    (HEX, lambda it: _env(SENTRY_DSN=f"https://{it}@o1.example.test/42")),
    (HEX, lambda it: _env(WEATHER=it)),
    (KEY, lambda it: _env(WEBHOOK_URL=f"https://chat.example.test/api/webhooks/1234567890/{it}")),
    (f"{KEY}\n{KEY[::-1]}", lambda it: _env(PRIVATE_KEY=it)),
    ("wombat", lambda it: _header("Authorization", f"Bearer {it}")),
    ("sid=Wombat7; theme=dark", lambda it: _header("Cookie", it)),
    (KEY, lambda it: _header("X-Custom", it)),
    (KEY, lambda it: {"url": f"http://127.0.0.1:9/api/mcp/s/{it}/mcp"}),
    (UUID, lambda it: {"url": f"http://127.0.0.1:9/{it}/sse"}),
    (KEY, lambda it: {"url": f"http://{it}@127.0.0.1:9/mcp"}),
    ("Wombat7", lambda it: {"url": f"http://127.0.0.1:9/sse?ak={it}&lang=zh"}),
    (KEY, lambda it: {"url": f"http://127.0.0.1:9/sse?v=2&c={it}"}),
    ("Wom/bat#7", lambda it: {"url": f"http://me:{it}@127.0.0.1:9/mcp"}),
]  # fmt: skip
# Hidden, on the chance that they are secret, though nothing shows them to be credentials.
PRIVATE = [
    *((value, lambda it: _env(LOGIN=it)) for value in (
        "wombat7", "Tr0mbone&3", "correct horse battery wombat", "lamp-otter-violin-wombat", "Wombat2031", "me:wombat1",
        "qwhzkxlpmvbrtyds", "K7Q2M-X9P4T-B3N8R", "ann@example.test",
    )),
    (UUID, lambda it: _env(TENANT_ID=it)),
    (UUID, lambda it: _args("--profile", it)),
    (HEX, lambda it: _args("--account-id", it)),
    ("W0mbat_2031", lambda it: _args("neo4j://db", "neo4j", it)),
    ("wombat77", lambda it: _args("--headers", f'{{"X-Team": "{it}"}}')),
    ("x7Lm4Rt9Vb2Kp", lambda it: _args(it)),
    ("W0mbat!pass", lambda it: _args("db.example.test", "me", it)),
    ("wombat77", lambda it: _args("-k", it)),
    ("wombat77", lambda it: _args("run", "-e", f"LOGIN={it}", "image")),
    ("wombat77", lambda it: _header("X-Team", it)),
]  # fmt: skip
SECRETS = [(value, entry(value)) for value, entry in (*CREDENTIALS, *PRIVATE)]

HARMLESS = [
    {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem@2025.8.21", "/Users/张伟/My Notes", "."]},
    {"command": "npx", "args": ["-y", "-p", "typescript5-tools", "-p", "@scope/k8s-mcp@^1.2", "tsserver", "-p", "8080"]},
    {"command": "uvx", "args": ["-p", "3.12", "--from", f"git+https://git.example.test/a/b@{HEX}", "b", "--no-auth", "x"]},
    {"command": "uvx", "args": ["awslabs.dynamodb-mcp-server@latest", "mcp-server-sqlite==0.6.2", "pkg[cli]>=1.2"]},
    {"command": "docker", "args": ["run", "-i", "--rm", "-u", "1000:1000", "-p", "127.0.0.1:8080:80", "-e", "GITHUB_TOKEN",
                                   "-v", "/srv/data:/data:ro", f"ghcr.io/github/github-mcp-server@sha256:{HEX}{HEX}"]},
    {"command": "docker", "args": ["run", "--mount", "type=bind,src=/srv/a,dst=/a", "-e", "LOG_LEVEL=debug", "mcp/git:1.2"]},
    {"command": "C:\\Program Files\\nodejs\\node.exe", "args": ["C:\\Users\\ZHANGW~1\\dist\\index.js", "--max-tokens", "9"]},
    {"command": f"/nix/store/{HEX}-nodejs-22.1.0/bin/node", "args": ["build/index.js", "--token-file", "./token.txt"]},
    {"command": "java", "args": ["-Xmx512m", "-Dfile.encoding=UTF-8", "-jar", "target/server-0.0.1-SNAPSHOT.jar"]},
    _args("--model", "Qwen/Qwen3-235B-A22B-Instruct-2507-FP8", "--fallback=claude-3-5-sonnet-20241022", "-port", "80"),
    _args("postgresql://me@localhost:5432/shop?sslmode=disable", "sqlite:///data/app.db", "git@github.com:a/b.git"),
    _args("--toolsets", "repos,issues,pull_requests", "--tools=getUserProfileById,listS3BucketsV2", "-t", "stdio"),
    _args("--header", "Authorization:${AUTH_HEADER}", "--api-key", "${env:KEY}", "--token=$TOKEN", "--key", "<KEY>"),
    _args("-m", "mcp_server_time", "--local-timezone=America/Argentina/Buenos_Aires", "--viewport-size", "1280x720"),
    _args("-c", "source ~/.nvm/nvm.sh && cd /srv/app && npx -y @scope/server@1.2.3 --port 3000"),
    {"command": "deno", "args": ["run", "-A", "npm:@scope/server@1.2.3", "jsr:@std/http@1", "zhangxiaoqiang"]},
    _env(PATH="/usr/local/bin:/usr/bin", NODE_ENV="production", PORT="3000", DEBUG="mcp:*", READ_ONLY="true", EMPTY=""),
    _env(AWS_REGION="ap-southeast-1", MYSQL_HOST="db01.internal", MYSQL_USER="app_reader1", MYSQL_CHARSET="utf8mb4"),
    _env(OPENAI_MODEL="gpt-4o-mini", LLM="llama3.1:8b", EMBEDDING="text-embedding-3-small", LANG="zh_CN.UTF-8"),
    _env(NODE_OPTIONS="--max-old-space-size=4096 --no-warnings", TZ="Asia/Shanghai", TIMEOUT="30s", CITY="北京"),
    _env(BASE_URL="https://api.example.test/v1", NO_PROXY="localhost,127.0.0.1,.corp.test", MAX_TOKENS="4096"),
    _env(NOTES="D:\\我的 笔记\\2031", DATA="${workspaceFolder}/data", STORE="data/notes.db", PYTHONIOENCODING="utf-8"),
    _env(A_TOKEN="${env:A_TOKEN}", B_KEY="${input:b-key}", C_KEY="{env:C}", D_KEY="%D_KEY%", E_KEY="${E:-}"),
    _env(DATABASE_URL="postgresql://${DB_USER}:${DB_PASSWORD}@db/shop", AUTH_TYPE="oauth", TOKEN_URL="https://a.test/t"),
    {"url": "https://server.example.test:8443/@scope/sequential-thinking/mcp?read_only=true&features=database,docs"},
    {"url": "http://[::1]:3000/v1/sse?to=a@b.test&key=${env:KEY}"},
    {"url": "https://a.test/mcp", "headers": {"Authorization": "Bearer ${TOKEN}", "Accept": "application/json"}},
]  # fmt: skip
