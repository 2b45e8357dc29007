"""What an open page shows live, and the sockets that push it."""
