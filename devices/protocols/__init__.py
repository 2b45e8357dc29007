"""Network clients for devices, and a simulated PMU to point them at. No database."""
