-- The tables of `sledmap export --tables DIR`. Load the exports of any number of stores into them.
-- Times are in seconds since 1970, and 0 for never or unknown.

CREATE TABLE binaries (
    code String,                -- shared by a build and its stripped copies
    sha256 String,
    build_id String,
    name String,
    path String,
    arch String,
    tags Array(String),
    debug_info String,          -- the best that the store has for this code
    runs UInt64                 -- of this code, in that store
) ENGINE = MergeTree ORDER BY (code, sha256);

CREATE TABLE functions (
    code String,
    function String,            -- the key within one code
    identity String,            -- equal across builds
    name String,
    symbol String,
    file String,
    line UInt32,                -- 0 if unknown
    size UInt64,
    form String,
    toolchain UInt8,
    status String,              -- against all the runs of that store
    calls UInt64,
    watched_since UInt64,       -- the start of the first window that watched it
    watched_until UInt64,       -- the end of the last
    last_seen UInt64,           -- the end of the last window in which it ran, or may have
    last_missed UInt64          -- the end of the last window that watched its binary, but not it
) ENGINE = MergeTree ORDER BY (code, function);

CREATE TABLE lines (
    code String,
    file String,
    line UInt32,
    status String,
    blocks UInt32,
    blocks_ran UInt32,
    watched_since UInt64,       -- these four as for functions
    watched_until UInt64,
    last_seen UInt64,
    last_missed UInt64
) ENGINE = MergeTree ORDER BY (code, file, line);

CREATE TABLE sleds (
    code String,
    address String,
    xray_id UInt32,
    kind String,
    function String
) ENGINE = MergeTree ORDER BY (code, address);

CREATE TABLE inlined_copies (
    code String,
    copy UInt32,
    function String,
    host String,                -- the function whose body holds the copy
    depth UInt16,
    address Nullable(String),   -- null if no instruction was left of it
    size UInt64,
    call_file String,
    call_line UInt32
) ENGINE = MergeTree ORDER BY (code, copy);

CREATE TABLE calls (
    code String,
    address String,
    caller String,
    callee String,              -- empty for an import or an indirect call
    import String,
    tail UInt8,
    indirect UInt8
) ENGINE = MergeTree ORDER BY (code, caller, address);

CREATE TABLE runs (
    run String,
    kind String,
    source String,
    ingested_at UInt64,
    binaries Array(String),     -- SHA-256
    tags Array(String),
    records UInt64,
    threads UInt32,
    complete UInt8,
    caveats Array(String),
    started_at UInt64,          -- its window
    ended_at UInt64
) ENGINE = MergeTree ORDER BY run;

CREATE TABLE hits (
    run String,
    code String,
    function String,
    folded UInt8,               -- the code that ran is also another function's
    calls UInt64                -- 0 where the run does not count them
) ENGINE = MergeTree ORDER BY (code, function, run);
