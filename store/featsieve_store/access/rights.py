"""The commands that featsieve needs of Redis, each with arguments that Redis can check against a user's ACL."""

CELERY_PREFIX = "featsieve:celery:"

_KEY = "featsieve:any"
_CHANNEL = "featsieve:changes"
_BY_EXTRA_ARGUMENTS = {
    0: "DECR DEL EXISTS GET HGETALL HVALS INCR LLEN LPOP SCARD SRANDMEMBER UNLINK ZCARD",
    1: "DECRBY HDEL HGET HMGET LPUSH RPUSH SADD SET SREM ZREM ZSCORE",
    2: "HINCRBY HINCRBYFLOAT HSET HSETNX ZADD ZCOUNT ZRANGE ZREMRANGEBYSCORE",
}


def _script_commands() -> list[list[str]]:
    commands = [["TIME"], ["PUBLISH", _CHANNEL, "0"]]
    for count, names in _BY_EXTRA_ARGUMENTS.items():
        extra_arguments = ["0"] * count
        commands += [[name, _KEY, *extra_arguments] for name in names.split()]
    return commands


SCRIPT_COMMANDS = _script_commands()


def all_commands(database: int) -> list[list[str]]:
    """The scripts' commands, the store's own and Celery's."""
    broadcasts = f"{CELERY_PREFIX}/{database}.celery.pidbox"
    return [
        *SCRIPT_COMMANDS,
        *([name] for name in ("PING", "MULTI", "EXEC")),
        *([name, _KEY, "0"] for name in ("LINDEX", "EXPIRE", "PEXPIRE", "BRPOP")),
        ["SMEMBERS", _KEY],
        ["ZRANGEBYSCORE", _KEY, "0", "0"],
        ["EVAL", "", "0"],
        ["SUBSCRIBE", _CHANNEL],
        ["PSUBSCRIBE", broadcasts],
        ["PUBLISH", broadcasts, "0"],
    ]
