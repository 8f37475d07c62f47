"""Selects the proxy for a URL from `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and `NO_PROXY`."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies, proxy_bypass

from yarl import URL


def find_proxy(url: URL) -> str | None:
    """Read the variables once. aiohttp's `trust_env` would read them in a thread for each request."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    if any(_matches_entry(url, entry.strip()) for entry in proxies.get("no", "").split(",")):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _matches_entry(url: URL, entry: str) -> bool:
    """Match the `NO_PROXY` forms that `proxy_bypass` ignores: `*` in a list, a URL, and a CIDR range."""
    with suppress(ValueError):
        if "://" in entry:
            other = URL(entry)
            return (other.scheme, other.host) == (url.scheme, url.host) and other.explicit_port in (
                None,
                url.port,
            )
        return entry == "*" or ip_address(url.host or "") in ip_network(entry, strict=False)
    return False
