"""An Event's time and count, which the kubelet and the scheduler write in different fields."""

from agent.cluster.objects import Object, dig


def last_seen(event: Object) -> str:
    """When it last happened, to the second, so that these strings sort as times do."""
    stamp = (
        dig(event, "series", "lastObservedTime")
        or event.get("lastTimestamp")
        or event.get("deprecatedLastTimestamp")
        or event.get("eventTime")
        or event.get("firstTimestamp")
        or event["metadata"]["creationTimestamp"]
    )
    return f"{stamp[:19]}Z"


def count_of(event: Object) -> int:
    return int(dig(event, "series", "count") or event.get("count") or event.get("deprecatedCount") or 1)
