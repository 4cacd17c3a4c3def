"""Prints the OpenAPI document. `make openapi` renews the committed copy with it."""

import json

from featsieve_service.app import create_app
from featsieve_service.settings import Settings
from featsieve_store.store import Store


def document_text() -> str:
    return json.dumps(create_app(Settings(), Store("redis://")).openapi(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    print(document_text(), end="")
