"""Alerts on the phones of whoever is on shift, by Web Push."""
