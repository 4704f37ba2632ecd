"""From snapshots of a page to the keys that describe it. Nothing here touches a browser."""
