"""Who staff are, and how they sign in. What they may do is in `harweb.access`."""
