"""What the platforms' webhooks share."""

from fastapi import HTTPException, Request

_LARGEST_BODY = 1 << 20


async def read_body(request: Request) -> bytes:
    """A body must be read before its signature can be checked, so anyone can send one: cap it."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LARGEST_BODY:
            raise HTTPException(413)
    return bytes(body)
