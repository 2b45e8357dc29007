"""Device faults: finding them, telling the ward, and what technicians do about them."""
