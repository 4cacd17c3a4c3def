"""Tags: a caller's own short texts on a dataset, job or batch."""

from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

MOST_TAGS = 20
LONGEST_KEY = 64
LONGEST_VALUE = 255


def check_tags(tags: dict[str, str]) -> dict[str, str]:
    if len(tags) > MOST_TAGS:
        raise ValueError(f"there are {len(tags):,} tags, and {MOST_TAGS} are allowed")
    for key in tags:
        if ":" in key or not 0 < len(key) <= LONGEST_KEY:
            raise ValueError(f"a key must have 1 to {LONGEST_KEY} characters and no colon, unlike {key[:80]!r}")
    return tags


Tags = Annotated[
    dict[str, Annotated[str, Field(max_length=LONGEST_VALUE)]],
    AfterValidator(check_tags),
    WithJsonSchema(
        {
            "type": "object",
            "maxProperties": MOST_TAGS,
            "additionalProperties": {"type": "string", "maxLength": LONGEST_VALUE},
            "examples": [{}],
        }
    ),
]


def as_filters(tags: dict[str, str]) -> list[str]:
    """Each tag as `key:value`, which is how a list's `tag` parameter names it."""
    return [f"{key}:{value}" for key, value in tags.items()]
