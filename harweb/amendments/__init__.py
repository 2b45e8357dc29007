"""Put the record right. Each amendment is a new entry that says who, what and why."""
