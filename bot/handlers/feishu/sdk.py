"""Loads Feishu's SDK, which is an optional extra and takes over a second to import."""

import asyncio
from importlib import import_module
from typing import Any

from agent.errors import UserError
from agent.i18n import t


async def load(module: str = "lark_oapi") -> Any:
    # In a thread the import also cannot capture our event loop, as it otherwise would.
    try:
        return await asyncio.to_thread(import_module, module)
    except ModuleNotFoundError:
        raise UserError(t("Feishu needs its SDK: pip install -e '.[feishu]'.")) from None
