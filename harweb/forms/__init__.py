"""What makes every form forgiving: of a double tap, a reload, a stale page and a slip."""
