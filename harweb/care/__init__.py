"""What staff do and write in person: rounds, notes, handovers and what follows a fall."""
