"""A prepared case's time on its leased device."""
